"""Post-processing of one document."""

from collections.abc import Sequence
from dataclasses import replace

from finepdfs_assets.corpus.document import NATIVE_EXTRACTOR, OCR_LAYER_EXTRACTOR, Page
from finepdfs_assets.stages.extract.postprocess.boilerplate import strip_boilerplate
from finepdfs_assets.stages.extract.postprocess.characters import clean_text

LAID_OUT_EXTRACTORS = (NATIVE_EXTRACTOR, OCR_LAYER_EXTRACTOR)


def finish_pages(pages: Sequence[Page]) -> list[Page]:
    """Normalise the text of `pages`, remove running headers, footers and page numbers, and drop empty pages.

    Pages from the native engine skip the second step: it has already removed those lines by their position.
    """
    pages = [replace(page, text=clean_text(page.text)) for page in pages]
    stripped = iter(strip_boilerplate([page for page in pages if page.extractor not in LAID_OUT_EXTRACTORS]))
    finished = (page if page.extractor in LAID_OUT_EXTRACTORS else next(stripped) for page in pages)
    return [page for page in finished if page.text]
