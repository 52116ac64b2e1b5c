"""Layout analysis and rendering in one call."""

from collections.abc import Sequence

from finepdfs_assets.corpus.document import Page
from finepdfs_assets.corpus.page_blocks import Block, PageBlocks
from finepdfs_assets.layout.analysis import analyze_layout
from finepdfs_assets.layout.blocks import PageLayout
from finepdfs_assets.layout.markdown import render_markdown
from finepdfs_assets.layout.page import PageGeometry


def compose_pages(geometries: Sequence[PageGeometry], extractor: str, with_blocks: bool = True) -> list[Page]:
    """Return the Markdown of each page of one document, in the order of `geometries`. A page's text may be empty.

    `with_blocks` sets each page's `layout`.
    """
    return [
        Page(
            page.number,
            "" if page.is_repeated else render_markdown(page.blocks),
            extractor,
            layout=_summarize_layout(page) if with_blocks else None,
        )
        for page in analyze_layout(geometries)
    ]


def _summarize_layout(page: PageLayout) -> PageBlocks:
    blocks = [Block(block.label.value, block.bbox, block.text) for block in page.blocks]
    return PageBlocks(page.width, page.height, tuple(blocks))
