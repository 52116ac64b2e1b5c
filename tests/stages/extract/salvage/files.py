"""PDFs written object by object, in the orders that real producers use, so that a test can choose where to truncate."""

import textwrap
import zlib

import pymupdf

from tests.stages.extract.route.pages import PROSE

TRUNCATION_MARKER = b"%cut here\n"
WORDS = ("one", "two", "three", "four", "five", "six")
HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
FONT_XREF, TREE_XREF, CATALOG_XREF = 90, 91, 92


def get_page_lines(word, language="English"):
    return textwrap.wrap(f"This is page {word}. {PROSE[language]}", 70)


def build_stream(content, keys=""):
    data = zlib.compress(content.encode("latin-1"))
    return b"<<%b/Length %d/Filter/FlateDecode>>stream\n%b\nendstream" % (keys.encode(), len(data), data)


def show_text(text, codec="cp1252"):
    return f"<{text.encode(codec).hex()}> Tj"


def build_content_stream(lines, show=show_text):
    return build_stream("BT /F1 11 Tf 72 720 Td " + " 0 -14 Td ".join(map(show, lines)) + " ET")


def show_separate_words(show, font="helv"):
    """Position each word separately, in parts, without space glyphs. Only correct widths identify the word gaps."""

    def show_line(line):
        operators, line_width = [], 0
        for word in line.split():
            for part, gap in ((word[:3], "" if word[3:] else " "), (word[3:], " ")):
                if part:
                    line_width += (width := pymupdf.get_text_length(part + gap, font, 11))
                    operators.append(f"{show(part)} {width:f} 0 Td")
        return " ".join(operators) + f" {-line_width:f} 0 Td"

    return show_line


def build_page(contents, resources=f"/Resources<</Font<</F1 {FONT_XREF} 0 R>>>>"):
    return f"<</Type/Page/Parent {TREE_XREF} 0 R/Contents {contents} 0 R{resources}>>"


def build_page_tree(kids):
    references = " ".join(f"{kid} 0 R" for kid in kids)
    return {
        TREE_XREF: f"<</Type/Pages/MediaBox[0 0 595 842]/Count {len(kids)}/Kids[{references}]>>",
        CATALOG_XREF: f"<</Type/Catalog/Pages {TREE_XREF} 0 R>>",
    }


def build_contents(show=show_text, language="English"):
    return {number: build_content_stream(get_page_lines(word, language), show) for number, word in enumerate(WORDS, 1)}


def build_pages():
    return {10 + number: build_page(number) for number in range(1, len(WORDS) + 1)}


def build_pdf(before, after):
    """Return a complete file, with `TRUNCATION_MARKER` after each of the two groups of objects."""
    data, offsets = b"%PDF-1.5\n", {}
    for group in (before, after):
        for number, body in group.items():
            offsets[number] = len(data)
            data += b"%d 0 obj\n%b\nendobj\n" % (number, body if isinstance(body, bytes) else body.encode())
        data += TRUNCATION_MARKER
    xref_entries = "".join(f"{number} 1\n{offset:010} 00000 n \n" for number, offset in sorted(offsets.items()))
    trailer = f"trailer<</Size {max(offsets) + 1}/Root {CATALOG_XREF} 0 R>>\nstartxref\n{len(data)}\n%%EOF\n"
    return data + f"xref\n0 1\n0000000000 65535 f \n{xref_entries}{trailer}".encode()


def build_truncated_pdf(before, after=None):
    """Return the file truncated inside the first object of `after`."""
    data = build_pdf(before, after or {99: build_stream("lost")})
    return data[: data.index(TRUNCATION_MARKER) + len(TRUNCATION_MARKER) + 20]
