"""The content of a random document: a sequence of parts, which each producer typesets in its own way."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from training.layout.documents.texts import TextSource
from training.layout.printing import encode_color

# The colour of a text encodes its element and its role. Black text has no label.
ROLES = ("unknown", "text", "heading", "list_item", "caption", "footnote", "code", "table", "picture", "margin")
MARGIN_COLOR = encode_color(ROLES.index("margin"))
PICTURE_COLOR = encode_color(ROLES.index("picture"))

Run = tuple[str, str]  # a style ("", "bold", "italic", "mono", "math" or "break") and a text


@dataclass(slots=True)
class Item:
    """One paragraph, or one line of code or verse."""

    color: str
    runs: list[Run]
    level: int = 0  # of a heading or a list item, from 0

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.runs)


@dataclass(slots=True)
class Part:
    kind: str  # a key of `_PART_WEIGHTS`, or "title" or "heading"
    items: list[Item]
    rows: list[list[Item]] = field(default_factory=list)  # of a table
    has_caption: bool = True
    has_title: bool = False  # the caption of a float stands above it


_PART_WEIGHTS = {
    "paragraph": 40, "footnoted": 4, "bullets": 7, "numbers": 4, "lines": 3, "verse": 1.5, "centered": 1, "quote": 2,
    "code": 3, "pseudocode": 1, "chart": 3, "diagram": 1.5, "photo": 2, "table": 3, "references": 1.5, "contents": 0.7,
    "terms": 1.5, "emphasis": 2, "callout": 1.5, "form": 1, "equation": 2, "aside": 2, "shaped": 3,
}  # fmt: skip


_FORMULAS = ["x", "n", "f(x)", "a = b + c", "O(n^2)", "x_i < y_j", "p(x, y) = 1"]
_find_inner_space = re.compile(r"(?<=[^\W\d]{2}) (?=[a-zа-я])").search  # within a sentence


class ContentGenerator:
    def __init__(self, source: TextSource) -> None:
        self.source, self.rng = source, source.rng
        self._indices = count(1)
        self._weights = [weight * self.rng.choice([0, 0.5, 1, 1, 3]) for weight in _PART_WEIGHTS.values()]
        self._weights[0] = _PART_WEIGHTS["paragraph"]
        self._inline_rate = self.rng.choice([0, 0, 0.2, 0.7])
        self._lead_in_rate = self.rng.choice([0, 0, 0.05, 0.4])
        self._is_title_case = self.rng.random() < 0.4
        self._caption_words = self.rng.choice([("Figure", "Table"), ("Fig.", "TABLE"), ("Obr.", "Tablo"), None, None])
        self._inline_styles = self.rng.choice([["mono", "mono", "", "bold", "italic"], ["math", "math", "italic"]])
        self._early_wrap_rate = self.rng.choice([0, 0, 0, 0.05, 0.2])
        self.has_chart_titles = self._caption_words is None  # these stand above the chart, and look like headings
        if self.has_chart_titles:
            self._weights[list(_PART_WEIGHTS).index("chart")] = self.rng.choice([4, 12, 25])
            self._weights[list(_PART_WEIGHTS).index("table")] = self.rng.choice([2, 8, 20])

    def generate_parts(self, part_count: int, has_title: bool) -> Iterator[Part]:
        if has_title:
            yield Part("title", [self.create_item("heading", self._sample_heading(4))])
            if self.rng.random() < 0.6:
                yield self.generate_part(self.rng.choice(["centered", "centered", "lines"]))
        heading_rate, level = self.rng.choice([0, 0.1, 0.2, 0.3, 0.45]), -1
        for _ in range(part_count):
            while self.rng.random() < heading_rate:
                level = self.rng.randint(0, min(2, level + 1))
                yield Part("heading", [self.create_item("heading", self._sample_heading(), level)])
                if level == 2 or self.rng.random() < 0.5:
                    break
            yield self.generate_part(self.rng.choices(list(_PART_WEIGHTS), self._weights)[0])

    def create_item(self, role: str, text: str | list[Run], level: int = 0) -> Item:
        color = encode_color(next(self._indices) * len(ROLES) + ROLES.index(role))
        return Item(color, [("", text)] if isinstance(text, str) else text, level)

    def _sample_heading(self, min_words: int = 0) -> str:
        text = self.source.sample_phrase(min_words, 13) if min_words else self.source.sample_heading()
        return " ".join(w.capitalize() if len(w) > 3 else w for w in text.split()) if self._is_title_case else text

    def generate_part(self, kind: str) -> Part:
        rng, source, create = self.rng, self.source, self.create_item
        repeats = range(rng.randint(2, 7))
        match kind:
            case "paragraph" | "quote" | "equation" | "shaped":
                items = [create("text", self._sample_prose())]
            case "aside":
                items = [
                    create("text", [("bold", source.sample_phrase(1, 4).lower() + " "), ("", source.sample_sentence())])
                ]
            case "footnoted":
                note = rng.choice([source.sample_sentence] * 4 + [source.sample_identifier])()
                items = [create("text", self._sample_prose()), create("footnote", note)]
            case "bullets" | "numbers":
                items = list(self._generate_list())
            case "lines" | "centered" | "form":
                items = [create("text", self._sample_short_line()) for _ in repeats]
            case "verse":
                items = list(self._generate_verse())
            case "code":
                items = [create("code", line) for line in source.sample_code()]
            case "pseudocode":
                items = [create("text", self._sample_statement(), rng.randrange(3)) for _ in range(rng.randint(4, 12))]
            case "references":
                items = [create("list_item", self._sample_reference()) for _ in repeats]
            case "contents":
                items = [create("text", self._sample_heading(), rng.randrange(2)) for _ in range(rng.randint(5, 16))]
            case "terms":
                pairs = [(source.sample_identifier()[:25] + ":", source.sample_sentence()) for _ in repeats]
                items = [create("text", text) for pair in pairs for text in pair]
            case "emphasis":
                items = [create("text", [(rng.choice(["bold", "italic"]), source.sample_sentence())])]
            case "callout":
                items = [create("text", rng.choice([source.sample_sentence, self._sample_short_line])()) for _ in "abc"]
            case _:
                return self._generate_float(kind)
        return Part(kind, items)

    def _sample_prose(self) -> list[Run]:
        rng, source = self.rng, self.source
        text = source.sample_sentence() if rng.random() < 0.15 else source.sample_paragraph()
        runs: list[Run] = []
        if rng.random() < self._lead_in_rate:
            runs.append((rng.choice(["bold", "bold", "italic"]), source.sample_phrase(1, 9) + rng.choice(".:") + " "))
        while rng.random() < self._inline_rate and (cut := text.find(" ", rng.randrange(200))) > 0:
            style = rng.choice(self._inline_styles)
            inserted = source.sample_identifier() if style in ("mono", "") else source.sample_phrase(1, 14)
            inserted = rng.choice(_FORMULAS) if style == "math" else inserted
            runs += [("", text[: cut + 1]), (style, inserted)]
            text = text[cut:]
        if rng.random() < self._early_wrap_rate and (space := _find_inner_space(text, rng.randrange(300))):
            runs += [("", text[: space.start()]), ("break", " ")]
            text = text[space.end() :]
        return [*runs, ("", text)]

    def _generate_list(self) -> Iterator[Item]:
        rng, level = self.rng, 0
        form, is_nested, ending = rng.randrange(4), rng.random() < 0.3, rng.choice(["", "", ";", ","])
        for _ in range(rng.randint(2, 8)):
            if form < 2:
                phrase = self.source.sample_phrase(1, rng.choice([4, 9, 25])) + ending
                yield self.create_item("list_item", phrase.lower() if form else phrase, level)
            else:
                yield self.create_item(
                    "list_item", self._sample_prose() if form == 2 else self.source.sample_sentence(), level
                )
            level = rng.randint(0, min(2, level + 1)) if is_nested else 0

    def _generate_verse(self) -> Iterator[Item]:
        word_count, is_capitalized = self.rng.randint(4, 7), self.rng.random() < 0.93
        for _ in range(self.rng.choice([4, 4, 6, 8, 12])):
            line = self.source.sample_phrase(word_count, word_count + 1) + self.rng.choice(
                ["", "", "", ",", ",", ";", "."]
            )
            yield self.create_item("text", line if is_capitalized else line.lower())

    def _sample_short_line(self) -> str:
        rng, sample = self.rng, self.source.sample_phrase
        return rng.choice(
            [
                sample(2, 3).title(),
                sample(2, 6),
                f"{rng.randint(1, 999)} {sample(1, 3).title()}",
                f"{sample(1, 2)}: {sample(1, 5)}",
                f"{sample(1, 2)}: {rng.randint(10, 10 ** rng.randint(2, 9))}",
                f"{sample(1, 1)} {rng.randint(1, 30)}, {rng.randint(1950, 2030)}",
                f"{sample(1, 1).lower()}@example.org",
                f"{sample(2, 2).title()}, {sample(2, 2).title()} and {sample(2, 2).title()}",
            ]
        )

    def _sample_statement(self) -> list[Run]:
        phrase = self.source.sample_phrase(1, 6).lower()
        keyword, ending = self.rng.choice([("for", " do"), ("if", " then"), ("while", " do"), ("return", "")])
        forms = [[("bold", keyword), ("", f" {phrase}"), ("bold", ending)], [("bold", f"end {keyword}")]]
        return self.rng.choice([*forms, [("italic", phrase[:5]), ("", f" := {phrase}(x, y)")], [("", phrase)]])

    def _sample_reference(self) -> list[Run]:
        rng, sample = self.rng, self.source.sample_phrase
        authors = ", ".join(f"{rng.choice('ABCJKMRS')}. {sample(1, 1)}" for _ in range(rng.randint(1, 6)))
        ending = f", {rng.randint(1, 60)}({rng.randint(1, 9)}):{rng.randint(1, 400)}, {rng.randint(1950, 2025)}."
        return [("", f"{sample(1, 1)}, {authors}. {sample(4, 12)}. "), ("italic", sample(2, 7).title()), ("", ending)]

    def _generate_float(self, kind: str) -> Part:
        """Return a part whose items are a caption and a note on the source."""
        rng, source = self.rng, self.source
        caption = (
            source.sample_sentence() if self._caption_words and rng.random() < 0.5 else source.sample_phrase(3, 16)
        )
        if self._caption_words:
            caption = f"{self._caption_words[kind == 'table']} {rng.randint(1, 12)}{rng.choice(':. ')} {caption}"
        part = Part(
            kind,
            [self.create_item("caption", caption), self.create_item("text", f"Source: {source.sample_phrase(3, 20)}.")],
        )
        part.has_caption = self.has_chart_titles or rng.random() < 0.6
        part.has_title = self.has_chart_titles or kind == "table" or rng.random() < 0.2
        if kind == "table":
            column_count, row_count = rng.randint(2, 5), rng.randint(3, 8)
            for row in range(row_count):
                texts = [
                    str(rng.randint(1, 9999)) if row and column else source.sample_phrase(1, 2)
                    for column in range(column_count)
                ]
                part.rows.append([self.create_item("table", text) for text in texts])
        return part


def sample_margin_text(source: TextSource) -> str:
    """Return the text of a running header or footer. `#` stands for the page number."""
    rng, sample = source.rng, source.sample_phrase
    year, number = rng.randint(1960, 2030), rng.randint(1, 99)
    return rng.choice(
        [
            sample(2, 8),
            sample(1, 5).upper(),
            sample(2, 6).title(),
            f"{sample(2, 4).title()} {number} ({year}) {number * 7}–{number * 7 + 12}",
            f"{sample(1, 3)}, Vol. {number}, No. {rng.randint(1, 12)}, {year}",
            f"© {year} {sample(1, 4).title()}" + rng.choice(["", ". All rights reserved."]),
            f"{sample(1, 1)} et al.",
            f"{sample(1, 1)[:4]}. {number * 83} {sample(1, 1)} {rng.randint(1, 9)}",
            f"{rng.randint(1, 28)}/{rng.randint(1, 12)}/{year}",
            f"www.{sample(1, 1).lower()}.org",
            f"Downloaded from {source.sample_identifier()[:40]} on {rng.randint(1, 28)} May {year}",
            f"{sample(1, 4)} | #",
            f"# {sample(2, 5)}",
            f"{sample(1, 3)} {year} #",
        ]
    )


def sample_page_number(rng: random.Random) -> str:
    return rng.choice(["#"] * 6 + ["- # -", "Page #", "Page # of 48", "# / 31", "A-#", "[#]", "Seite #", "# | Page"])


def sample_margin_row(source: TextSource, has_page_number: bool) -> list[str]:
    """Return the left, centre and right texts of a header or footer, of which some are empty."""
    rng = source.rng
    texts = [
        sample_margin_text(source) for _ in range(rng.choice([0, 0, 1, 1, 2] if has_page_number else [0, 1, 1, 2]))
    ]
    if has_page_number:
        texts = [*(text.replace("#", "") for text in texts), sample_page_number(rng)]
    texts += [""] * (3 - len(texts))
    rng.shuffle(texts)
    return texts
