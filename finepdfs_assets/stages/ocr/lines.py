"""The results of line recognition by a CPU engine."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class RecognizedLine:
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in pixels of the deskewed page."""
    text: str
    is_confident: bool = True
    font_size: float = 0.0
    """In pixels, and equal to the height of `box`. With 0, the line is laid out as body text or as a heading."""


class MissingLanguageError(Exception):
    """The engine supports the page's `script`, but lacks the data for its `language`."""

    def __init__(self, script: str, language: str) -> None:
        self.script, self.language = script, language
