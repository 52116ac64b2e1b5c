"""Removes the directories of absolute local paths, plain or percent-encoded, and keeps the file names."""

import re

_SLASH, _BACKSLASH, _COLON = (rf"(?:{char}|%(?:25)*{code})" for char, code in (("/", "2f"), (r"\\", "5c"), (":", "3a")))
_SEPARATOR = f"(?:{_SLASH}|{_BACKSLASH})"
_SYSTEM_DIRECTORY = (
    "(?:home[0-9]?|users|root|mnt|media|volumes|private|tmp|var|srv|opt|usr|etc|run|data|scratch|work|workspace"
    f"|export|storage|nfs|afs|gpfs|lustre){_SEPARATOR}"
)
# `//nas/share` is a network path, and `//example.org/a.pdf` is a URL without a scheme.
_UNAMBIGUOUS_ROOT = (
    rf"file{_COLON}{_SEPARATOR}++|(?:~|%7e)(?:[a-z]\w{{0,31}})?{_SEPARATOR}|{_BACKSLASH}{{2}}"
    rf"|{_SLASH}?[a-z]{_COLON}(?:{_BACKSLASH}++|{_SLASH}(?!{_SLASH}))"
    rf"|{_SLASH}{{2,9}}+(?=[\w$-]{{1,63}}(?:\.(?:local|lan|internal))?{_SEPARATOR})"
)
_ROOT = rf"(?:{_UNAMBIGUOUS_ROOT}|{_SLASH}(?!{_SLASH}))"
_LEADING_DIRECTORIES = re.compile(rf"\s*{_ROOT}(?:.*{_SEPARATOR})?", re.I | re.S)
_URL_OR_ROOT = re.compile(
    rf"(?<![\w+.-])(?P<url>(?:(?!file:)[a-z][a-z0-9+.-]{{1,31}}://|//(?=[\w-]{{1,63}}\.))[^\s?#]*+)(?P<query>\S*+)"
    rf"|(?:\A|(?<=[\s(\[{{<>\"'`“‘«=,;:|*])){_ROOT}",
    re.I,
)
# In a query, `/docs/a.pdf` is a path on the web site.
_QUERY_ROOT = re.compile(
    rf"(?:(?<=[?#&=,;\"'(+])|(?<=%3d|%20|%22)|(?<=%253d))(?:{_UNAMBIGUOUS_ROOT}|{_SLASH}(?={_SYSTEM_DIRECTORY}))", re.I
)
_DIRECTORY = re.compile(rf"(?P<name>(?:\\ |(?!{_SEPARATOR})[^\n]){{1,255}}+)(?P<separator>{_SEPARATOR}++)", re.I)
_END_OF_PATH = re.compile(r"\A\s|\.[a-z][a-z0-9]{1,4}[)\]\"']?[,;.:]?\s|[\s(\[{<\"'`“‘«=,;:|]~?\Z|\W[a-z]:\Z", re.I)
_PROSE = re.compile(
    r"[,;:.!?)\"']\s|\s(?:and|or|but|is|are|was|has|the|of|for|to|in|on|at|as|from|with|than|like|see|not|vs)(?:\s|\Z)"
)
_MAX_DIRECTORY_SPACES = 3  # a name with more is taken for prose, unless it matches `_TITLE`
_TITLE = re.compile(r"[A-Z]\w*(?:,? (?:[A-Z0-9(][\w)]*|and|of|for|the|[&-]))* [A-Z0-9(][\w)]*")


def remove_leading_directories(value: str) -> str:
    """Return the file name if all of `value` is an absolute local path, and `value` otherwise."""
    match = _LEADING_DIRECTORIES.match(value)
    return value[match.end() :] if match else value


def remove_embedded_directories(text: str) -> str:
    """Shorten each absolute local path in prose or in a URL's query to its file name."""
    pieces, copied_end, position = [], 0, 0
    while match := _URL_OR_ROOT.search(text, position):
        roots = _QUERY_ROOT.finditer(text, *match.span("query")) if match["url"] else [match]
        for root in roots:
            if root.start() < copied_end:
                continue
            end = _skip_directories(text, root.end(), is_query=bool(match["url"]))
            if end > root.end() or root[0][0].isalpha():
                pieces.append(text[copied_end : root.start()])
                copied_end = end
        position = max(match.end(), copied_end)
    return "".join([*pieces, text[copied_end:]])


def _skip_directories(text: str, position: int, is_query: bool) -> int:
    """Return the start of the file name in the path that continues at `position`."""
    while match := _DIRECTORY.match(text, position):
        name = match["name"].replace("\\ ", "_")
        if _END_OF_PATH.search(name) or (is_query and ("&" in name or "#" in name)):
            break
        # A backslash is rare in prose, whereas a slash may belong to `and/or`, a date or a relative path.
        if (
            match["separator"][0] != "\\"
            and (_PROSE.search(name) or name.count(" ") > _MAX_DIRECTORY_SPACES)
            and not _TITLE.fullmatch(name)
        ):
            break
        position = match.end()
    return position
