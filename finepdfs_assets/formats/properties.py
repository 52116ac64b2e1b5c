"""Normalizes a document's title and creation date, as PDFs and imported rows state them."""

import re
import unicodedata
from datetime import datetime
from pathlib import PurePosixPath

MAX_TITLE_CHARACTERS = 500  # a longer value is body text

_FILE_NAME = re.compile(
    r".*\.(?:pdf|docx?|docm|dotx?|rtf|txt|od[tpsg]|wp[ds]|pptx?|ppsx?|xls[xm]?|csv|dvi|tex|e?ps|indd|qx[dpr]|pmd|p65|fm"
    r"|cdr|psd|pub|vsdx?|dwg|pages|md|rmd|ipynb|x?html?|xml|tiff?|jpe?g|png|svg|tmp|prn)",
    re.I,
)
_PRINT_JOB_NAME = re.compile(r"Microsoft (?:Office )?(?:Word|PowerPoint|Excel) - .*", re.I)
_PATH = re.compile(r"(?:[a-z]:[\\/]|\\\\|file:|(?:~|\.{1,2})?/[^\s/]+/).*|/\S+|\w+://\S+|\S+\\\S+\\\S+", re.I)
_PLACEHOLDER = re.compile(r"\W*(?:(?:untitled(?: document)?|unknown|no title|none|document|title)\W*\d*)?", re.I)
_PDF_DATE = re.compile(
    r"(?!\d{4}-)(?:D:)?(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(?:(Z)[\d']*|([+-]\d\d)[':]?(\d\d)?'?)?", re.ASCII
)


def normalize_title(value: object) -> str | None:
    """Return `value` on one line, or None if it is empty, a placeholder, a file name or a path."""
    if not isinstance(value, str) or len(value) > 4 * MAX_TITLE_CHARACTERS:
        return None
    printable = (c for c in value if c.isspace() or (unicodedata.category(c) not in ("Cc", "Cs") and c != "\ufeff"))
    title = " ".join("".join(printable).split())
    is_name = any(pattern.fullmatch(title) for pattern in (_FILE_NAME, _PRINT_JOB_NAME, _PATH, _PLACEHOLDER))
    return None if is_name or len(title) > MAX_TITLE_CHARACTERS else title


def is_file_stem(title: str | None, url: str | None) -> bool:
    """Return whether `title` is the file name in `url` without its extension. One with spaces is also a title."""
    return bool(title and url) and " " not in str(title) and PurePosixPath(str(url)).stem == title


def normalize_date(value: object) -> str | None:
    """Convert a PDF date or an ISO 8601 date to ISO 8601, with the precision that it has. Return None if invalid."""
    if not isinstance(value, str):
        return None
    try:
        if not (match := _PDF_DATE.fullmatch(value := value.strip())):
            parsed = datetime.fromisoformat(f"{value}-01" if len(value) == len("2020-01") else value)
            return parsed.isoformat() if ":" in value else parsed.date().isoformat()[: len(value)]
        year, month, day, hour, minute, second, utc, offset_hours, offset_minutes = match.groups()
        offset = utc or (f"{offset_hours}:{offset_minutes or '00'}" if offset_hours else "")
        time = f"{hour or '00'}:{minute or '00'}:{second or '00'}{offset}"
        parsed = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}T{time}")
    except ValueError:
        return None
    return parsed.isoformat() if hour else "-".join(filter(None, (year, month, day)))
