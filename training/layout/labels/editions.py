"""Labels from the HTML edition of a manual, by aligning its text with the lines of the PDF."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import accumulate
from pathlib import Path

from finepdfs_assets.layout.font_sizes import infer_font_sizes
from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.style import measure_style
from training.layout.labels.annotation import get_annotation

_BLOCK_TAGS = frozenset("p li dt dd pre td th div blockquote h1 h2 h3 h4 h5 h6 script style title".split())  # noqa: SIM905


@dataclass(slots=True)
class HtmlBlock:
    tags: tuple[str, ...]  # the open block elements, from the outermost
    text: str = ""

    @property
    def is_heading(self) -> bool:
        return bool(self.tags) and re.fullmatch(r"h\d", self.tags[-1]) is not None

    @property
    def is_prose(self) -> bool:
        return self.tags[-1:] in (("p",), ("li",)) and {"td", "th", "pre"}.isdisjoint(self.tags)


class _BlockParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = [HtmlBlock(())]

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCK_TAGS or tag == "br":
            tags = self.blocks[-1].tags
            tags = tags[:-1] if tags[-1:] == ("p",) and tag != "br" else tags
            self.blocks.append(HtmlBlock(tags if tag == "br" else (*tags, tag)))

    def handle_endtag(self, tag: str) -> None:
        if tag in (tags := self.blocks[-1].tags):
            self.blocks.append(HtmlBlock(tags[: len(tags) - 1 - tags[::-1].index(tag)]))

    def handle_data(self, data: str) -> None:
        first, *others = data.split("\n") if "pre" in self.blocks[-1].tags else [data]
        self.blocks[-1].text += first
        self.blocks += [HtmlBlock(self.blocks[-1].tags, text) for text in others]


def read_blocks(paths: Iterable[Path]) -> list[HtmlBlock]:
    blocks = []
    for path in paths:
        parser = _BlockParser()
        parser.feed(path.read_text(encoding="utf-8", errors="replace"))
        blocks += [block for block in parser.blocks if block.text.strip()]
    return blocks


def normalize_text(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


MIN_UNIQUE_CHARACTERS = 20
MAX_SKIPPED_CHARACTERS = 12  # a shorter line must match this close after the previous one


def annotate_from_edition(blocks: Sequence[HtmlBlock], pages: Sequence[PageGeometry]) -> None:
    texts = [normalize_text(block.text) for block in blocks]
    edition, ends, cursor = "".join(texts), list(accumulate(map(len, texts))), 0
    heading_starts = {
        title: end - len(title)
        for block, text, end in zip(blocks, texts, ends, strict=True)
        if block.is_heading and (title := text.lstrip("0123456789"))
    }
    body_size = measure_style(list(map(infer_font_sizes, pages))).size
    for line in (line for page in pages for line in page.lines if not get_annotation(line).is_margin):
        if not (text := normalize_text(line.text).lstrip("0123456789")):
            continue
        start = edition.find(text, cursor, cursor + MAX_SKIPPED_CHARACTERS + len(text))
        if start < 0 and len(text) >= MIN_UNIQUE_CHARACTERS and edition.count(text) == 1:
            start = edition.find(text)
        if start < 0 and (line.bold or line.size > body_size):
            start = heading_starts.get(text, -1)
        if start < 0:
            continue
        cursor, index = start + len(text), bisect_right(ends, start)
        block, annotation = blocks[index], get_annotation(line)
        if cursor <= ends[index] and (block.is_heading or block.is_prose or "pre" in block.tags):
            annotation.element, annotation.is_picture = index, False
            annotation.is_heading = None if line.bold and block.is_prose else block.is_heading
