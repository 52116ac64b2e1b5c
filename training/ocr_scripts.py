"""Trains the model that classifies a page's script and detects whether it is upside down.

    python -m training.ocr_scripts --udhr udhr.parquet --fonts /usr/share/fonts --pdfs DIR... --cache strips.npz

Pages are degraded as scanners degrade them, and cut into strips by the code that cuts real pages. There are two kinds:

- Words from "UDHR in Unicode" (© OHCHR; columns `id` and `text`), set in every font that has their glyphs. The bundled
  model used Debian's Noto, DejaVu, Liberation, FreeFont, TeX Gyre, SIL, Lohit, TLWG, Culmus, KACST, Nanum, IPA, etc.
- PDFs, labelled by their text layer, for tables, code, formulas and mixed scripts. The bundled model used manuals from
  Debian's documentation packages and the documents of the ICDAR 2013 Table Competition.

Needs torch, onnx and fonttools.
"""

import argparse
import random
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pymupdf
import regex
import torch
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont
from torch import nn

from finepdfs_assets.stages.ocr.page_analysis import MODEL_PATH
from finepdfs_assets.stages.ocr.scripts import DIGITS, LABELS, NOISE
from finepdfs_assets.stages.ocr.segmentation import (
    Row,
    crop_rotated,
    extract_strip,
    find_foreground,
    find_rows,
    split_windows,
)

STRIP_COUNTS = defaultdict(lambda: 2400, Latn=15_000, Viet=5000, Latx=4000, Cyrl=7000, Grek=4500, Hani=6000, noise=5000)
STRIP_COUNTS.update(Arab=4500, Zzzz=1200, digits=3500)
PDF_PAGE_COUNT = 900
COMMON_LANGUAGES = ("eng", "deu", "fra", "spa", "por", "ces", "pol", "tur", "ron", "rus", "ukr", "jpn")
ALIASES = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani"}
SYMBOL_FONT_PATTERN = regex.compile("Symbol|D050|Dingbat|Math|Initials|Keyboard|Art|Decorative|Qurn|Nushu|Z003|Jamrul")
EXTENDED_LATIN = regex.compile(r"[ŋƁ-ƎƐ-ƟƬ-ƮƳƴɐ-ɘɚ-ʯ\u0300-\u036fḀ-ỿ]")  # what PP-OCR misreads or lacks
FORMULA = "x y n i k f(x) a b = + − < ≤ α β λ π σ ( ) [ ] 2 1 0 / → ∈"


def load_vocabularies(udhr: Path) -> dict[str, list[list[str]]]:
    """Return label -> the word list of each of its languages."""
    word_lists = defaultdict(list)
    for row in pq.read_table(udhr).to_pylist():
        text, script = unicodedata.normalize("NFC", row["text"]), row["id"][4:8]
        label = ALIASES.get(script, script if script in LABELS else "Zzzz")
        words = regex.findall(r"\X{1,8}" if label in ("Hani", "Thai", "Laoo", "Khmr", "Tibt") else r"\S+", text)
        extended = [word for word in words if EXTENDED_LATIN.search(word)]
        if row["id"].startswith("vie_Latn"):
            label = "Viet"
        elif label == "Latn" and len(extended) > len(words) / 10:
            label, words = "Latx", extended + words[:: max(1, 2 * len(words) // len(extended))]
        elif label == "Latn" and extended:
            continue
        is_common = row["id"][:3] in COMMON_LANGUAGES
        word_lists[label] += [[word.replace("\n", "") for word in words]] * (8 if is_common else 1)
    # The declaration has no Odia here, but the Odia block mirrors the Bengali one.
    word_lists["Orya"] = [
        [regex.sub(r"[\u0980-\u09ff]", lambda m: chr(ord(m[0]) + 0x180), w) for w in word_lists["Beng"][0]]
    ]
    numbers = [f"{random.lognormvariate(5, 3):,.{n % 3}f}{random.choice(['', '', '', '%'])}" for n in range(5000)]
    return word_lists | {DIGITS: [numbers + [f"-{n}" for n in numbers[:500]] + [f"({n})" for n in numbers[:200]]]}


def load_font_characters(directories: list[Path]) -> dict[str, set[str]]:
    paths = sorted(path for directory in directories for path in directory.rglob("*.[ot]t[fc]") if path.is_file())
    cmaps = {
        str(p): TTFont(p, fontNumber=0, lazy=True).getBestCmap()
        for p in paths
        if not SYMBOL_FONT_PATTERN.search(p.name)
    }
    return {path: set(map(chr, cmap)) for path, cmap in cmaps.items() if cmap}


def generate_filler(words: list[str]) -> str:
    """Return a token that real pages have and the declaration lacks: a number, an address, code or a formula."""
    a, b, n = *random.choices(words, k=2), random.randint(0, 10 ** random.randint(1, 6))
    formula = " ".join(random.choices(FORMULA.split(), k=5))
    choices = f"{n}|{n:,}.{n % 97}|({n})|{n}/{n % 13}|http://{a}.org/{b}|{a}_{b}()|--{a}|{a}@{b}|[{a}]|»{a}«|{n}%|•"
    return random.choice([*choices.split("|"), formula])


def render_paragraph(label: str, words: list[str], latin: list[str], path: str, letters: set[str]) -> np.ndarray:
    size = random.randint(24, 34)
    font = ImageFont.truetype(path, size)
    recase = random.choices([str, str.upper, str.title], [8, 1.2, 0.6])[0] if label != "Geor" else str
    space = "" if label in ("Hani", "Thai", "Laoo", "Khmr", "Tibt") else " " * random.choice([1, 1, 1, 2])
    vertical = label == "Hani" and random.random() < 0.2
    filler_probability = random.choice([0.03, 0.03, 0.3, 0.7]) if label == "Latn" else random.choice([0, 0.04, 0.1])
    if label == DIGITS:
        filler_probability, space = 0, " " * random.randint(2, 8)
    leading = int(size * random.uniform(1.1, 1.9))
    image = Image.new("L", (900, leading * 6 + 2 * size), 255)
    image = image.transpose(Image.Transpose.ROTATE_90) if vertical else image
    for line in range(6):
        count = random.randint(1, 3) if random.random() < 0.25 else 14
        tokens = [
            generate_filler(latin) if random.random() < filler_probability else recase(random.choice(words))
            for _ in range(count)
        ]
        text = space.join(word for word in tokens if letters.issuperset(word))
        if label == "Latn" and random.random() < 0.03:
            text = f"{text[:20]} {random.choice(['.', '. ', '_']) * 40}"
        position = (size // 2 + line * leading, 30) if vertical else (30, size // 2 + line * leading)
        ImageDraw.Draw(image).text(position, text, font=font, direction="ttb" if vertical else None)
        if not vertical and random.random() < 0.06:
            y = position[1] + font.getmetrics()[0] + random.randint(2, 9)
            ImageDraw.Draw(image).line((20, y, 880, y), width=random.randint(1, 2))
    for x in range(random.randrange(200), 900, random.randint(90, 400)) if random.random() < 0.1 else ():
        ImageDraw.Draw(image).line((x, 0, x, 900), width=2)
    page = np.rot90(np.array(image), int(vertical)).copy()
    return crop_rotated(page, page.shape[1] / 2, page.shape[0] / 2, page.shape[1], page.shape[0], random.gauss(0, 1))


def render_noise() -> np.ndarray:
    """Return an image of specks, pictures, rules or bar codes."""
    image, kind = np.full((300, 900), 255, np.uint8), random.randrange(5)
    for _ in range([random.randint(300, 5000), random.randint(10, 80), 0, 0, 0][kind]):
        x, y = random.randrange(900), random.randrange(300)
        if kind == 0:
            cv2.ellipse(image, (x, y), (random.randint(0, 4), random.randint(0, 4)), 0, 0, 360, 0, -1)
        else:
            corner = (x + random.randint(-200, 200), y + random.choice([0, 0, 1]) * random.randint(-60, 60))
            random.choice([cv2.line, cv2.rectangle])(image, (x, y), corner, 0, random.randint(1, 7))
    if kind == 2:
        for y in range(20, 280, 60):
            image[y : y + random.randint(8, 40)] = np.repeat(np.random.rand(300) < 0.5, 3) * 255
    elif kind > 2:
        grains = [(random.randint(3, 200), random.randint(3, 70)) for _ in range(3)]
        field = sum(cv2.resize(np.random.randn(h, w), (900, 300), interpolation=cv2.INTER_CUBIC) for w, h in grains)
        image = np.clip(170 + field * random.choice([30, 60, 300]), 0, 255).astype(np.uint8)
    return image


def degrade_image(image: np.ndarray) -> np.ndarray:
    zoom = random.choice([random.uniform(0.42, 0.65), random.uniform(0.6, 1.1), random.uniform(0.8, 1.2)])
    page = cv2.GaussianBlur(image.astype(np.float32), (0, 0), random.uniform(0.3, 1.3))
    if random.random() < 0.3:  # a black-and-white scan, with ragged and thick or broken strokes
        grain = cv2.GaussianBlur(np.random.randn(*page.shape).astype(np.float32), (0, 0), 0.8)
        page = np.where(page + grain * random.uniform(0, 90) > random.uniform(110, 200), 255, 0).astype(np.float32)
    page = cv2.resize(page, None, fx=zoom * random.uniform(0.85, 1.15), fy=zoom, interpolation=cv2.INTER_AREA)
    dark, light = random.uniform(0, 100), random.uniform(190, 255)
    page = dark + page * (light - dark) / 255 + np.random.randn(*page.shape) * random.uniform(0, 7)
    options = [cv2.IMWRITE_JPEG_QUALITY, random.randint(30, 95)]
    return cv2.imdecode(cv2.imencode(".jpg", np.clip(page, 0, 255).astype(np.uint8), options)[1], 0)


def synthesize_strips(udhr: Path, directories: list[Path]) -> Iterator[tuple[np.ndarray, str]]:
    languages, fonts = load_vocabularies(udhr), load_font_characters(directories)
    latin = [word for words in languages["Latn"] for word in words[:200] if word.isascii()]
    for label in LABELS:
        strips: list[np.ndarray] = []
        while len(strips) < STRIP_COUNTS[label]:
            if label == NOISE:
                image = render_noise()
            else:
                words = random.choice(languages[label])
                probe = random.sample(words, 10)
                usable_fonts = [path for path, letters in fonts.items() if sum(map(letters.issuperset, probe)) >= 9]
                if not usable_fonts:
                    continue
                path = random.choices(
                    usable_fonts, [0.4 if regex.search("Italic|Oblique", p) else 1 for p in usable_fonts]
                )[0]
                image = render_paragraph(label, words, latin, path, fonts[path])
            foreground = find_foreground(degrade_image(image))
            strips += [extract_strip(foreground, window) for window in sample_windows(find_rows(foreground), 20)]
        yield from ((strip, label) for strip in strips)
        print(label, flush=True)


def sample_windows(rows: list[Row], count: int) -> list[Row]:
    windows = [window for row in rows for window in split_windows(row)]
    return random.sample(windows, min(len(windows), count))


def classify_text(text: str) -> str | None:
    """Return the label of `text`, or None if the text layer is broken or mixes scripts."""
    letters = regex.findall(r"\p{L}", text)
    if not text or regex.search(r"[\p{Co}\p{Cc}\ufffd]", text):
        return None
    for label, script in (("Cyrl", r"\p{Cyrl}"), ("Hang", r"\p{Hang}"), ("Hani", r"[\p{Han}\p{Hira}\p{Kana}]")):
        if count := len(regex.findall(script, text)):
            return label if count >= max(2, len(letters) / 4) else None
    if len(letters) < len(text) / 4:
        return DIGITS
    return None if regex.search(r"(?![\p{Latn}\p{Grek}\p{Common}])\p{L}", text) else "Latn"


def extract_pdf_strips(directories: list[Path]) -> Iterator[tuple[np.ndarray, str]]:
    pdf_groups = [pdfs for directory in directories if (pdfs := sorted(directory.rglob("*.pdf")))]
    for _ in range(PDF_PAGE_COUNT):
        page = random.choice(pymupdf.open(random.choice(random.choice(pdf_groups))))
        top = random.uniform(0.05, 0.6) * page.rect.height
        clip = pymupdf.Rect(0, top, page.rect.width, top + page.rect.height / 3)
        lines = [line for block in page.get_text("rawdict", clip=clip, flags=0)["blocks"] for line in block["lines"]]
        letters = [char for line in lines for span in line["spans"] for char in span["chars"] if char["c"].strip()]
        if not letters or page.rotation or page.rect.width > 900 or any(line["dir"][0] < 0.99 for line in lines):
            continue
        pixmap = page.get_pixmap(dpi=200, clip=clip, colorspace=pymupdf.csGRAY)
        image = degrade_image(np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width))
        boxes = np.array([char["bbox"] for char in letters])
        xs, ys = (((boxes[:, :2] + boxes[:, 2:]) / 2 - (0, top)) * image.shape[::-1] / (clip.width, clip.height)).T
        foreground = find_foreground(image)
        for window in sample_windows(find_rows(foreground), 50):
            inside = (abs(xs - window.x) < 7.2 * window.thickness) & (abs(ys - window.y) < 0.8 * window.thickness)
            if label := classify_text("".join(letters[index]["c"] for index in np.flatnonzero(inside))):
                yield extract_strip(foreground, window), label
        if classify_text("".join(char["c"] for char in letters)) != "Hani":  # Han may be vertical
            yield from (
                (extract_strip(foreground, window), NOISE)
                for window in sample_windows(find_rows(foreground, vertical=True), 8)
            )


class Network(nn.Module):
    """Maps strips to a logit for each label, and a last one for "upside down"."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, kernel, stride, padding in (
            (1, 16, 5, 2, 2),
            (16, 32, 3, 2, 1),
            (32, 64, 3, (2, 1), 1),
            (64, 112, (4, 3), (1, 2), (0, 1)),
            (112, 128, (1, 3), 1, (0, 1)),
        ):
            layers += [nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs)]
            layers.append(nn.ReLU(inplace=True))
        self.features = nn.Sequential(*layers)
        self.head = nn.Linear(256, len(LABELS) + 1)

    def forward(self, strips: torch.Tensor) -> torch.Tensor:
        features = self.features(strips[:, None].float() / 255).flatten(2)
        return self.head(torch.cat([features.mean(2), features.amax(2)], 1))


def train_network(strips: np.ndarray, labels: np.ndarray, epochs: int, batch_size: int = 128) -> Network:
    network = Network().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=epochs * (len(labels) // batch_size))
    for epoch in range(epochs):
        accuracies = []
        for indices in (
            torch.randperm(len(labels))[: len(labels) // batch_size * batch_size].view(-1, batch_size).numpy()
        ):
            x, y = torch.from_numpy(strips[indices]), torch.from_numpy(labels[indices])
            x = x.roll((random.randint(-1, 1), random.randint(-4, 4)), (1, 2))
            is_flipped = torch.rand(batch_size) < 0.35
            x[is_flipped] = x[is_flipped].flip(1, 2)
            with torch.autocast("cpu", torch.bfloat16):
                logits = network(x).float()
            loss = nn.functional.cross_entropy(logits[:, :-1], y)
            loss += nn.functional.binary_cross_entropy_with_logits(logits[:, -1], is_flipped.float())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            accuracies.append((logits[:, :-1].argmax(1) == y).float().mean().item())
        print(f"epoch {epoch + 1}: {np.mean(accuracies):.3f} training accuracy", flush=True)
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--udhr", type=Path, required=True)
    parser.add_argument("--fonts", type=Path, nargs="+", required=True)
    parser.add_argument("--pdfs", type=Path, nargs="+", required=True, help="directories, sampled equally often")
    parser.add_argument("--cache", type=Path, required=True, help="caches the strips between runs (.npz)")
    parser.add_argument("--epochs", type=int, default=8)
    args = parser.parse_args()
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    if not args.cache.exists():
        images, names = zip(*extract_pdf_strips(args.pdfs), *synthesize_strips(args.udhr, args.fonts), strict=True)
        np.savez(args.cache, np.stack(images), [LABELS.index(name) for name in names])
    strips, labels = np.load(args.cache).values()
    network, example = train_network(strips, labels, args.epochs), (torch.from_numpy(strips[:2]),)
    torch.onnx.export(network, example, MODEL_PATH, input_names=["strips"], dynamic_axes={"strips": [0]}, dynamo=False)


if __name__ == "__main__":
    main()
