"""Reduces a page's text to what a reader sees. Cheap geometry selects suspects, and rendering decides."""

import pymupdf

from finepdfs_assets.stages.extract.textpage import TextPage
from finepdfs_assets.stages.extract.visibility.check_boxes import mark_check_boxes
from finepdfs_assets.stages.extract.visibility.hidden_text import remove_hidden_text
from finepdfs_assets.stages.extract.visibility.strikeouts import mark_strikeouts


def read_text_page(page: pymupdf.Page, actual_text: bool = True) -> TextPage:
    """Interpret `page`, remove its hidden text, and mark its struck-out text and its check boxes."""
    text_page = TextPage(page, actual_text)
    remove_hidden_text(text_page)
    mark_strikeouts(text_page)
    mark_check_boxes(text_page)
    return text_page
