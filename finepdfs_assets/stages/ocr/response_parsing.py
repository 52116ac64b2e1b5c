"""Converts the responses of vision models to the corpus's text: paragraphs and Markdown tables."""

import html
import re
from collections.abc import Iterable

from finepdfs_assets.formats.latex import format_display_formula, normalize_delimiters
from finepdfs_assets.formats.markdown import format_pipe_table

HEADER_OR_FOOTER = re.compile(r"<(page_header|page_footer)>.*?</\1>", re.S)
OTSL_TABLE = re.compile(r"<otsl>(.*?)(?:</otsl>|\Z)", re.S)
FORMULA = re.compile(r"(?<=<formula>)((?:(?!<formula>).)+?)(?=</formula>)", re.S)
OTSL_CELL = re.compile(r"<(?:fcel|ecel|lcel|ucel|xcel|ched|rhed|srow)>")
POSITION = re.compile(r"<loc_\d+>|<_[\w+#-]+_>")  # also the language tag of a code block
PICTURE = re.compile(r"(<(?:picture|chart)>)(?:<[a-z_]+>)*?(?=<caption>|</|<otsl>|<text>)")
ELEMENT = re.compile(
    r"</?(?:doctag|text|paragraph|title|section_header_level_\d|caption|footnote|formula|code|picture|chart|list_item"
    r"|(?:un)?ordered_list|checkbox_(?:un)?selected|document_index|form|key_value_region|reference|inline|page_break"
    r"|page_header|page_footer|\|end_of_text\|)>"
)
HTML_TABLE = re.compile(r"<table\b[^<>]*>(.*?)(?:</table>|\Z)", re.S)
HTML_ROW = re.compile(r"<tr\b[^<>]*>")
HTML_CELL = re.compile(r"<t[dh]\b[^<>]*>")
HTML_TAG = re.compile(r"</?[a-z]+\b[^<>]*>")
IMAGE_LINK = re.compile(r"!\[[^\[\]\n]*\]\([^()\n]*\)")


def parse_doctags(response: str) -> str:
    """Convert granite-docling's DocTags, without headers, footers and positions."""

    def convert_table(match: re.Match[str]) -> str:
        cells, _, caption = match[1].partition("<caption>")
        rows = (OTSL_CELL.split(row)[1:] for row in cells.split("<nl>"))
        return f"<text>{caption}<text>{_format_table(rows)}<text>"

    text = PICTURE.sub(r"\1", HEADER_OR_FOOTER.sub("", POSITION.sub("", response.partition("</doctag>")[0])))
    text = FORMULA.sub(lambda match: format_display_formula(match[1]) if match[1].strip() else "", text)
    text = OTSL_TABLE.sub(convert_table, text).replace("<list_item>", "<list_item>- ")
    return "\n\n".join(filter(None, map(str.strip, ELEMENT.split(text))))


def parse_plain_text(response: str) -> str:
    return normalize_delimiters(response.strip())


def parse_markdown(response: str) -> str:
    """Convert the HTML tables and the formulas in Markdown, and remove image links, whose targets do not exist."""

    def convert_table(match: re.Match[str]) -> str:
        rows = (HTML_CELL.split(row)[1:] for row in HTML_ROW.split(match[1]))
        return _format_table([html.unescape(HTML_TAG.sub(" ", cell)) for cell in row] for row in rows)

    return normalize_delimiters(HTML_TABLE.sub(convert_table, IMAGE_LINK.sub("", response)).strip())


def _format_table(rows: Iterable[list[str]]) -> str:
    grid = [[" ".join(cell.split()) for cell in row] for row in rows if row]
    return format_pipe_table(grid) if grid else ""
