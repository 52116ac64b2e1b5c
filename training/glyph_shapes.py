"""Trains the model that recognises glyphs by their shape: `python training/glyph_shapes.py FONT_DIRECTORY...`.

The data are rendered from the fonts of Debian's texlive-fonts-recommended, texlive-fonts-extra, cm-super, lmodern,
tex-gyre, fonts-noto, fonts-liberation, fonts-dejavu, fonts-freefont-ttf and fonts-crosextra packages, so pass
/usr/share/fonts, /usr/share/texmf/fonts and /usr/share/texlive/texmf-dist/fonts. Each label comes from the font's cmap
or glyph name. One font family in eight is held out, and the script prints the accuracy on those.
"""

import re
import string
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
from pymupdf import mupdf
from sklearn.neural_network import MLPClassifier

from finepdfs_assets.stages.extract.glyph_identity.glyph_names import resolve_glyph_name
from finepdfs_assets.stages.extract.glyph_identity.outlines import GlyphImage, compute_features, render_glyph
from finepdfs_assets.stages.extract.glyph_identity.shape_model import OTHER, SHAPE_MODEL_PATH, get_label

COMMON = [*string.ascii_letters, *string.digits, *string.punctuation, *"‘’“”–—•"]
LIGATURES = ["ff", "fi", "fl", "ffi", "ffl", "ft", "ti", "tt", "tf", "tti", "Th", "fj"]
ACCENTED = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýßœăąćčďđęěğıłńňőřśşšţťůűźżžÀÁÂÄÅÆÇÈÉÊÍÎÑÓÖØÚÜČĐİŁŘŚŞŠŻŽ"
GREEK = "αβγδεζηθικλμνξοπρςστυφχψωάέήίόύώϵϑϕϱϖΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ"
CYRILLIC = "".join(map(chr, range(0x410, 0x450))) + "ёєії"
SYMBOLS = (
    "„«»…†‡§¶©®™°€£¥¡¿·´¨ˆ˜¯˘˙˚ˇ¸−±∓×÷≤≥⩽⩾≠≈≡∼≃≅∝≪≫≺≻∈∉∋⊂⊃⊆⊇∪∩∧∨¬∀∃∅∞∂∇√∑∏∫∮⊕⊗⊙⊥⊤⊢′ℓℏ‖⟨⟩⌊⌋⌈⌉→←↑↓↔⇒⇐⇔↦"
    "○□■△▲▼▶◆★✓✗☑☒⎛⎝⎞⎠⎡⎣⎤⎦⎧⎨⎩⎫⎬⎭"
)
LABELS = {*COMMON, *LIGATURES, *ACCENTED, *GREEK, *CYRILLIC, *SYMBOLS}

# Type 1 fonts whose glyph names are reliable, unlike those of most symbol fonts.
TYPE1_FONTS = re.compile(
    r"cm(?:r|bx|ti|sl|ss|tt|csc|mi|mib|sy|bsy|ex|bxti)\d+|sf(?:rm|bx|ti|ss|tt|cc)(?:08|10|12)00|ms[ab]m10|eu(?:rm|ex|sm)10"
    r"|r?[tp]xb?(?:mi|sy|ex)|jkp(?:mi|sy|ex)|md-\w\wr(?:7v|7y|i7m)|fourier-m(?:ex|s)|usyr|u(?:tm|hv|cr|pl|nc)\w+8a"
)
EXCLUDED_FONTS = re.compile(
    "initial|keyboard|orn|deco|outline|shadow|thin|hair|barcode|knit|punk|fetamont|symbol|dings|emoji|awesome|icon"
    "|drm|ocr|miama|aboensis|yinit|missaali|black|ultra|beuron|countries|logo|hamnosys|helmholtz|logix|phaistos|semaphor"
    "|spark|yfonts|talos|qualitype|philokalia|frederika|fonetika|aesupp",
    re.IGNORECASE,
)
ICON_FONTS = re.compile("awesome|icons", re.IGNORECASE)
OTHER_SCRIPT_RANGES = (range(0x5D0, 0x1C00), range(0x3041, 0x9FA0), range(0xAC00, 0xD7A0), range(0xFB50, 0xFF00))
FONTS_PER_FAMILY = 4
OTHER_GLYPHS_PER_FONT = 40
HELD_OUT_FAMILIES = 8  # one in so many
UNKNOWN_EM_FRACTION = 0.2
SMALL_CAPITAL_FRACTION = 0.06


@dataclass
class Sample:
    image: GlyphImage
    label: str
    style: tuple[bool, bool]
    path: Path


def get_family(path: Path) -> str:
    return path.stem.split("-")[0] if path.parent.name == "noto" else path.parent.name


def select_fonts(directories: list[Path], rng: Random) -> list[Path]:
    families = defaultdict(list)
    selected = []
    for path in sorted(path for directory in directories for path in directory.rglob("*") if path.is_file()):
        if path.suffix == ".pfb" and TYPE1_FONTS.fullmatch(path.stem):
            selected.append(path)
        elif path.suffix in (".otf", ".ttf", ".ttc"):
            if (
                "math" in path.stem.lower()
                or path.parent.name in ("liberation", "crosextra", "tex-gyre", "dejavu")
                or re.search("Symbols|OpenSymbol|opens_", path.stem)
                or ICON_FONTS.search(path.stem)
            ):
                selected.append(path)
            elif not EXCLUDED_FONTS.search(f"{path.parent.name}/{path.stem}"):
                families[get_family(path)].append(path)
    for paths in families.values():
        selected += rng.sample(paths, min(len(paths), 1 if paths[0].parent.name == "noto" else FONTS_PER_FAMILY))
    return selected


def list_glyphs(path: Path, font: mupdf.FzFont, rng: Random) -> Iterator[tuple[int, str]]:
    """Yield glyph IDs with their labels."""
    glyph_ids = {entry.ucs: entry.gid for entry in mupdf.fz_enumerate_font_cmap2(font)}
    is_icon_font = bool(ICON_FONTS.search(path.stem))
    others = [gid for ucs, gid in glyph_ids.items() if is_icon_font or any(ucs in span for span in OTHER_SCRIPT_RANGES)]
    other_count = OTHER_GLYPHS_PER_FONT * (10 if is_icon_font or len(others) > 5000 else 1)
    yield from ((glyph_id, OTHER) for glyph_id in rng.sample(others, min(len(others), other_count)))
    if is_icon_font:
        return
    is_math = "math" in path.stem.lower() or bool(re.search("mi|sy|ex|7[vym]", path.stem) and path.suffix == ".pfb")
    if path.suffix != ".pfb":
        for ucs, glyph_id in glyph_ids.items():
            is_decorative = ucs > 0x1D467 and not 0x1D6E2 <= ucs <= 0x1D71B
            if ucs <= sys.maxunicode and not is_decorative and (label := get_label(chr(ucs))) in LABELS:
                yield glyph_id, label
    for glyph_id in range(1, min(font.m_internal.glyph_count, 5000)):
        name = mupdf.fz_get_glyph_name2(font, glyph_id)
        is_variant = is_math and re.search(r"\.(?:v|s|size|dsp|display)\d?$", name)
        is_unencoded = path.suffix == ".pfb" or is_variant or ("_" in name and "." not in name)
        if is_unencoded and (label := get_label(resolve_glyph_name(name, is_math))) in LABELS:
            yield glyph_id, label


def distort_image(image: GlyphImage, rng: Random) -> GlyphImage:
    """Vary the size, and the sharpness and weight of the strokes as the resolution of a bitmap font does."""
    grid = image.grid
    if rng.random() < 0.4:
        grid = np.clip((grid - rng.uniform(0.3, 0.6)) * rng.uniform(1, 2) + 0.5, 0, 1) * (grid > 0.02)
    vertical = rng.gauss(1, 0.035)
    horizontal = vertical * rng.gauss(1, 0.05)
    advance = image.advance * horizontal * (rng.random() > 0.03)
    return GlyphImage(grid, image.width * horizontal, image.bottom * vertical, image.top * vertical, advance)


def render_samples(path: Path, rng: Random) -> Iterator[Sample]:
    font = mupdf.fz_new_font_from_file(None, str(path), 0, 0)
    name = f"{path.stem} {font.m_internal.name}"
    is_bold = re.search("bold|heavy|^cmbx|^sfbx|^cmmib|^cmbsy", name, re.IGNORECASE)
    style = (
        bool(is_bold or font.fz_font_is_bold()),
        bool(font.fz_font_is_italic() or re.search("Ital|Obli|^cmmi", name)),
    )
    repeat_count = 2 if path.suffix == ".pfb" else 1
    for glyph_id, label in list(list_glyphs(path, font, rng)) * repeat_count:
        if len(label) == 1 and label in ACCENTED + CYRILLIC + GREEK and path.suffix != ".pfb" and rng.random() < 0.35:
            continue
        if image := render_glyph(font.m_internal, glyph_id, pixels_per_em=rng.randint(32, 60)):
            yield Sample(distort_image(image, rng), label, style, path)
            if label in string.ascii_uppercase and label and rng.random() < SMALL_CAPITAL_FRACTION:
                small = replace(image, width=image.width * 0.8, top=image.top * 0.75, advance=image.advance * 0.8)
                yield Sample(small, label.lower(), style, path)


def measure_heights(samples: list[Sample], labels: list[str]) -> np.ndarray:
    general, computer_modern = defaultdict(list), defaultdict(list)
    for sample in samples:
        general[sample.label].append(sample.image.height)
        if re.fullmatch(r"cm(?:r|bx|ti|mi|sy)\d+|sfrm\d+", sample.path.stem):
            computer_modern[sample.label].append(sample.image.height)
    return np.array([np.median(computer_modern[label] or general[label]) for label in labels], np.float32)


def export_layers(name: str, network: MLPClassifier) -> dict[str, np.ndarray]:
    weights = {f"{name}_weights_{index}": array.astype(np.float16) for index, array in enumerate(network.coefs_)}
    return weights | {f"{name}_biases_{index}": array for index, array in enumerate(network.intercepts_)}


def train_network(layer_sizes: tuple[int, ...], features: np.ndarray, targets: np.ndarray) -> MLPClassifier:
    network = MLPClassifier(layer_sizes, batch_size=384, alpha=0.02, random_state=0, warm_start=True)
    for learning_rate, epoch_count in ((2e-3, 7), (5e-4, 3), (1e-4, 2)):
        network.set_params(learning_rate_init=learning_rate, max_iter=epoch_count).fit(features, targets)
    return network


def main() -> None:
    rng = Random(0)
    paths = select_fonts([Path(argument) for argument in sys.argv[1:]], rng)
    samples = [sample for path in paths for sample in render_samples(path, rng)]
    features = np.stack(
        [compute_features(sample.image, None if rng.random() < UNKNOWN_EM_FRACTION else 1) for sample in samples]
    )
    labels, styles = np.array([sample.label for sample in samples]), np.array([sample.style for sample in samples])
    is_held_out = np.array(
        [s.path.suffix != ".pfb" and zlib.crc32(get_family(s.path).encode()) % HELD_OUT_FAMILIES == 0 for s in samples]
    )
    print(f"{len(paths)} fonts, {len(samples)} glyphs, {is_held_out.sum()} of them held out", flush=True)
    label_network = train_network((288, 160), features[~is_held_out], labels[~is_held_out])
    is_alphanumeric = np.isin(labels, [*string.ascii_letters, *string.digits])
    is_style_sample = is_alphanumeric & ~is_held_out
    style_network = train_network((48,), features[is_style_sample], styles[is_style_sample])
    classes = label_network.classes_
    probabilities = label_network.predict_proba(features[is_held_out & is_alphanumeric])
    latin_probabilities = probabilities * [label < "\u0370" or label > "\u2000" for label in classes]
    accuracy = np.mean(classes[latin_probabilities.argmax(axis=1)] == labels[is_held_out & is_alphanumeric])
    is_other = is_held_out & (labels == OTHER)
    other_recall = label_network.score(features[is_other], labels[is_other])
    print(f"ASCII letters and digits: {accuracy:.3f}; other scripts: {other_recall:.3f}")
    np.savez_compressed(
        SHAPE_MODEL_PATH,
        labels=classes,
        heights=measure_heights(samples, classes.tolist()),
        **export_layers("label", label_network),
        **export_layers("style", style_network),
    )


if __name__ == "__main__":
    main()
