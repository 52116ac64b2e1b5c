"""The base class of engines that recognize lines: it checks each page first, and lays out the lines afterwards."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.ocr.engines.base import Engine, RenderedDocument, RenderedPage
from finepdfs_assets.stages.ocr.lines import MissingLanguageError, RecognizedLine
from finepdfs_assets.stages.ocr.outcome import Outcome, Status
from finepdfs_assets.stages.ocr.presets import CPU_DPI
from finepdfs_assets.stages.ocr.scripts import create_script_outcome

if TYPE_CHECKING:
    from finepdfs_assets.layout.geometry import Box
    from finepdfs_assets.layout.page import PageGeometry
    from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
    from finepdfs_assets.stages.ocr.segmentation import Pixels

BATCH_PAGE_COUNT = 50
POINTS_PER_PIXEL = 72 / CPU_DPI
MIN_CONFIDENT_FRACTION = 0.7  # of the total width of a page's lines
MIN_ILLEGIBLE_CHARACTERS = 80  # fewer illegible characters are a stamp, a signature or part of a picture


def get_batch_index(page_number: int) -> int:
    """Return the batch in which a page is laid out. Batches are fixed, so that text doesn't depend on task splits."""
    return (page_number - 1) // BATCH_PAGE_COUNT


class CpuEngine(Engine):
    is_cpu_bound = True
    name: ClassVar[str]
    """The value in `per_page_extractors`. The default is the class name."""
    uses_tesseract: ClassVar[bool] = False
    """Whether the fix for an unsupported script is only to install language data."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__)

    @abstractmethod
    def get_scripts(self) -> Collection[str]:
        """Return the keys of `scripts.SCRIPTS` that the engine supports. Pages in other scripts wait."""

    @abstractmethod
    def recognize_lines(self, image: Pixels, analysis: PageAnalysis) -> Sequence[RecognizedLine]:
        """Return the lines of an upright, deskewed grayscale `image`. `DocumentError` fails only this page."""

    def recognize_documents(self, documents: Iterable[RenderedDocument]) -> Iterator[tuple[str, Outcome]]:
        for key, pages in documents:
            for _, batch in groupby(pages, lambda page: get_batch_index(page[0])):
                yield from ((key, outcome) for outcome in self._recognize_batch(batch))

    def _recognize_batch(self, pages: Iterable[RenderedPage]) -> list[Outcome]:
        """Lay out `pages` together, so that running headers and paragraphs that span pages are detected."""
        from finepdfs_assets.layout.compose import compose_pages
        from finepdfs_assets.layout.page import PageGeometry

        results = [page if isinstance(page, Outcome) else self._recognize_page(number, page) for number, page in pages]
        text_pages = compose_pages([result for result in results if isinstance(result, PageGeometry)], self.name)
        outcomes = [result for result in results if isinstance(result, Outcome)]
        outcomes += [
            Outcome(page.number, Status.TEXT, page.text, page.extractor, layout=page.layout) for page in text_pages
        ]
        return sorted(outcomes, key=lambda outcome: outcome.number)

    def _recognize_page(self, number: int, image: Pixels) -> PageGeometry | Outcome:
        from finepdfs_assets.layout.page import Line, PageGeometry
        from finepdfs_assets.stages.ocr.page_analysis import analyze_page, deskew_page, erase_windows
        from finepdfs_assets.stages.ocr.table_rules import find_rules

        analysis, scripts = analyze_page(image), self.get_scripts()
        if not (character_count := analysis.character_count):
            return Outcome(number, Status.BLANK)
        if script := analysis.find_unsupported_script(scripts):
            return create_script_outcome(number, script, character_count, self.uses_tesseract)
        if unsupported_windows := analysis.find_unsupported_windows(scripts):
            image = erase_windows(image, unsupported_windows)
        image = deskew_page(image, analysis.angle)
        try:
            lines = self.recognize_lines(image, analysis)
        except MissingLanguageError as error:
            return create_script_outcome(number, error.script, character_count, self.uses_tesseract, error.language)
        except DocumentError as error:
            return Outcome(number, Status.FAILED, "", "", error.reason, error.detail, character_count)
        confident_lines = [line for line in lines if line.is_confident]
        is_illegible = _measure_total_width(confident_lines) <= MIN_CONFIDENT_FRACTION * _measure_total_width(lines)
        if is_illegible and character_count >= MIN_ILLEGIBLE_CHARACTERS:
            detail = f"{self.name} isn't sure of the text: build with a vision model (ocr.engine=lmdeploy or server)"
            return Outcome(number, Status.WAITING, "", "", "illegible_needs_vision_model", detail, character_count)
        if not confident_lines:
            return Outcome(number, Status.BLANK)
        _, _, width, height = _convert_to_points((0, 0, image.shape[1], image.shape[0]))
        rules = [_convert_to_points(rule) for rule in find_rules(image, analysis.x_height, confident_lines)]
        layout_lines = [
            Line(*_convert_to_points(line.box), line.text, round(line.font_size * POINTS_PER_PIXEL, 1))
            for line in confident_lines
        ]
        return PageGeometry(number, width, height, layout_lines, rules)


def _convert_to_points(box: Box) -> Box:
    left, top, right, bottom = (float(coordinate) * POINTS_PER_PIXEL for coordinate in box)
    return left, top, right, bottom


def _measure_total_width(lines: Iterable[RecognizedLine]) -> float:
    return sum(line.box[2] - line.box[0] for line in lines)
