import gc
import weakref

from finepdfs_assets.stages.extract.formulas import merge_formulas
from finepdfs_assets.stages.extract.textpage import TextPage
from tests.layout.math.test_drawn_pages import build_equation


def test_text_page_with_formulas_is_freed_without_garbage_collection():
    """Collection is disabled during a parse, so a reference cycle would retain the spans of each page."""
    builder = build_equation()
    gc.disable()
    try:
        text_page = TextPage(builder.page)
        assert merge_formulas(text_page, text_page.list_lines(), (0, text_page.width, text_page.height))
        reference = weakref.ref(text_page)
        del text_page
        assert reference() is None
    finally:
        gc.enable()
