"""What is known about one font of a document."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pymupdf import mupdf

from finepdfs_assets.stages.extract.glyph_identity.guesses import Words
from finepdfs_assets.stages.extract.glyph_identity.identification import Examination, identify_glyphs, infer_from_text
from finepdfs_assets.stages.extract.glyph_identity.loaded_font import LoadedFont
from finepdfs_assets.stages.extract.glyph_identity.unknown import is_known
from finepdfs_assets.stages.extract.salvage.encodings import Encoding

MAX_FUTILE_PAGE_COUNT = 4  # consecutive pages on which a composite font is examined without a result
ASCENT_EMS, DESCENT_EMS = 0.75, 0.25


@dataclass(slots=True)
class FontState:
    is_composite: bool
    is_upside_down: bool | None = None
    is_distrusted: bool = False  # its text was garbled, so what it states counts only if the shapes agree
    examined_codes: set[int] = field(default_factory=set)
    futile_page_count: int = 0
    has_shaped_script: bool = False
    corrections: Encoding = field(default_factory=dict)
    cmap: mupdf.PdfCmap | None = None
    font_name: str = ""

    @property
    def is_exhausted(self) -> bool:
        """Whether examining more pages is unlikely to identify anything."""
        if not self.is_composite:
            return bool(self.examined_codes)
        return self.futile_page_count >= (1 if self.has_shaped_script else MAX_FUTILE_PAGE_COUNT)

    @property
    def may_be_recovered(self) -> bool:
        """Whether the shapes on one more garbled page may identify something. They never do in a shaped script."""
        return self.futile_page_count < (1 if self.is_distrusted and self.has_shaped_script else MAX_FUTILE_PAGE_COUNT)

    def install(self, font: LoadedFont) -> None:
        """Apply the corrections to `font`, which MuPDF may have loaded anew."""
        if self.cmap:
            font.install_map(self.cmap)
        if self.font_name:
            font.program.name = self.font_name
            font.program.flags.is_italic = "Italic" in self.font_name or "CMMI" in self.font_name
            above, below = (DESCENT_EMS, ASCENT_EMS) if self.is_upside_down else (ASCENT_EMS, DESCENT_EMS)
            font.program.ascender, font.program.descender = above, -below

    def add_corrections(self, font: LoadedFont, texts: Encoding) -> bool:
        """Install those of `texts` that differ from what MuPDF reports now, and return whether there are any."""
        changes = {
            code: text
            for code, text in texts.items()
            if text != (self.corrections.get(code) or font.get_current_text(code) or "\ufffd")
        }
        if changes:
            self.corrections |= changes
            self.cmap = font.build_map(self.corrections)
        self.install(font)
        return bool(changes)

    def examine_page(self, font: LoadedFont, read_words: Callable[[], Words]) -> bool:
        """Identify all glyphs of a simple font, or those of a composite font in the words of a page.

        Return whether a glyph's text changed.
        """
        if not self.is_composite:
            return self._examine_codes(font, font.simple_codes, read_words)
        words = read_words()
        codes = {code for word in words for code in word}
        is_corrected = self._examine_codes(font, codes, read_words)
        is_unmapped = not any(is_known(font.get_current_text(code)) for code in codes)
        if not self.corrections and (is_unmapped or (self.is_distrusted and not font.has_unicode_stream)):
            is_corrected = self.add_corrections(font, infer_from_text(font, words))
        self.futile_page_count = 0 if is_corrected else self.futile_page_count + bool(words)
        return is_corrected

    def _examine_codes(self, font: LoadedFont, codes: Iterable[int], read_words: Callable[[], Words]) -> bool:
        """If any of `codes` is new, identify all codes so far. Return whether a glyph's text changed."""
        if not (new_codes := set(codes) - self.examined_codes):
            return False
        self.examined_codes |= new_codes
        examination = Examination(sorted(self.examined_codes), read_words, self.is_upside_down, self.is_distrusted)
        identification = identify_glyphs(font, examination)
        self.font_name, self.is_upside_down = identification.font_name, identification.is_upside_down
        self.has_shaped_script = identification.has_shaped_script
        return self.add_corrections(font, identification.texts)
