"""Writes Markdown, escaping untrusted text."""

import re
from collections.abc import Sequence


def format_code_block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"


def format_pipe_table(rows: Sequence[Sequence[str]]) -> str:
    """Return a pipe table whose header is the first of `rows`. Cells must not contain line breaks."""
    column_count = max(map(len, rows), default=0)
    cells = [[cell.replace("|", "\\|") for cell in row] + [""] * (column_count - len(row)) for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([*lines[:1], "|" + "---|" * column_count, *lines[1:]])
