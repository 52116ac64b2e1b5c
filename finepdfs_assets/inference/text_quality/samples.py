"""Selects the parts of a text that are scored: its prose, without formulas, code, addresses and most tables."""

import math
import re

SAMPLE_CHARACTERS, PIECE_COUNT, MAX_WORD_CHARACTERS = 4000, 8, 30
MAX_SAMPLE_COUNT = 6  # for one text, which bounds its cost
LONG_SAMPLE_CHARACTERS = 12_000  # for a language outside the lexicon
SECTION_CHARACTERS = 20_000
MIN_SAMPLE_CHARACTERS = 40  # other than spaces
MIN_PROSE_CHARACTERS = 400  # with less text outside tables, their long cells are scored too
MIN_CELL_CHARACTERS = 40

_FORMULA = re.compile(r"\$(?<!\\\$)(?:\$[^$]{1,4000}+\$\$|(?=\S)(?:[^$\n\\]|\\.){1,400}+(?<=\S)\$(?!\d))")
_ADDRESS = re.compile(r"://\S*+")
_TABLE_ROW = re.compile(r"\n\|.*\|(?=\n)")
_LINE_MARKER = re.compile(r"\n(?: *+-|#{1,6}+) ")
_LEADER = re.compile(r"([._·…=*-])(?: ?\1){3,}+")


def select_samples(text: str, sample_length: int = SAMPLE_CHARACTERS) -> list[str]:
    """Return a sample of each of some equal sections of the prose of `text`."""
    prose = _remove_blocks(f"\n{text}\n")
    count = min(math.ceil(len(prose) / SECTION_CHARACTERS), MAX_SAMPLE_COUNT)
    sections = [prose[len(prose) * index // count : len(prose) * (index + 1) // count] for index in range(count)]
    samples = [_remove_markup(_join_pieces(section, sample_length)) for section in sections]
    return [
        sample for sample in samples if len(sample) - sample.count(" ") - sample.count("\n") >= MIN_SAMPLE_CHARACTERS
    ]


def _join_pieces(section: str, sample_length: int) -> str:
    """Return about `sample_length` characters of `section`, from evenly spaced pieces that are cut at spaces."""
    if len(section) <= sample_length + PIECE_COUNT * MAX_WORD_CHARACTERS:
        return section
    length, pieces = sample_length // PIECE_COUNT, []
    for index in range(PIECE_COUNT):
        start = (len(section) - length) * index // (PIECE_COUNT - 1)
        piece = section[start : start + length]
        end = piece.rfind(" ", length - MAX_WORD_CHARACTERS)
        pieces.append(piece[piece.find(" ", 0, MAX_WORD_CHARACTERS) + 1 : end if end > 0 else length])
    return ". ".join(pieces)


def _remove_blocks(text: str) -> str:
    if "\n```" in text:
        parts = text.split("\n```")
        text = "".join(parts[::2] if len(parts) % 2 else [*parts[::2], parts[-1]])
    if "$" in text:
        text = _FORMULA.sub("0", text)
    if "\n|" in text:
        prose = _TABLE_ROW.sub("", text)
        text = prose if len(prose.strip()) >= MIN_PROSE_CHARACTERS else _TABLE_ROW.sub(_select_long_cells, text)
    return text


def _select_long_cells(row: re.Match[str]) -> str:
    return "".join([f"\n{cell.strip()}" for cell in row[0].split("|") if len(cell) >= MIN_CELL_CHARACTERS])


def _remove_markup(sample: str) -> str:
    sample = _LINE_MARKER.sub("\n", _ADDRESS.sub("", sample)).replace("~~", "")
    if any(leader in sample for leader in ("....", ". . .", "____", "----", "····", "……", "====", "****")):
        sample = _LEADER.sub("", sample)
    return sample.strip()
