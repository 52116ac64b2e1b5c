"""Reads a PDF's title and creation date. Its author is personal data, and is not read."""

import html
import re
from contextlib import suppress

import pymupdf

from finepdfs_assets.formats.properties import normalize_date, normalize_title
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS

MAX_XMP_CHARACTERS = 200_000

_XMP_TITLE = re.compile(r"<dc:title[^<>]*+>\s*+(?:<rdf:Alt[^<>]*+>\s*+<rdf:li[^<>]*+>)?([^<]*+)<")
_XMP_DATE = re.compile(r"""\b(?:xmp|xap):CreateDate(?:>|\s*+=\s*+["'])([^<"']*+)""")


def read_properties(document: pymupdf.Document) -> tuple[str | None, str | None]:
    """Return the title and the creation date, from the information dictionary or else from XMP metadata."""
    information = document.metadata or {}
    title, created = normalize_title(information.get("title")), normalize_date(information.get("creationDate"))
    if not (title and created):
        with suppress(*MUPDF_ERRORS):
            xmp = (document.get_xml_metadata() or "")[:MAX_XMP_CHARACTERS]
            title = title or normalize_title((match := _XMP_TITLE.search(xmp)) and html.unescape(match[1]))
            created = created or normalize_date((match := _XMP_DATE.search(xmp)) and match[1])
    return title, created
