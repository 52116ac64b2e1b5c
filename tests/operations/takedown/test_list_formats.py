"""A list line that holds more than an entry is parsed or refused with its line number."""

import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.steps.takedown.entries import read_entry_list
from finepdfs_assets.steps.takedown.takedown_list import TakedownList


def read_second_line(tmp_path, line):
    (tmp_path / "list.txt").write_text(f"uni.edu\n{line}\n", encoding="utf-8")
    return read_entry_list(tmp_path / "list.txt")[1]


@pytest.mark.parametrize(
    "line",
    [
        "doc-0,author asked",
        "doc-0,copyright",
        "doc-0 author asked",
        '"doc-0","author asked"',
        "d1.pdf;court order",
        "d1.pdf|copyright",
        "d1.pdf - see letter.pdf",
        "2024-01-02,d1.pdf",
        "example.org (whole site)",
        "https://x.org/a.pdf,copyright",
        "https://x.org/get?id=1;court order",
        "https://x.org/a.pdf court order",
        "<https://x.org/a.pdf>,copyright",
        "<https://x.org/>",
        "1. a.pdf",
        "Please remove https://x.org/a.pdf",
    ],
)
def test_line_with_several_fields_is_refused_with_its_number(tmp_path, line):
    with pytest.raises(FinepdfsError, match="line 2: "):
        read_second_line(tmp_path, line)


@pytest.mark.parametrize(
    ("line", "url"),
    [
        ("<https://x.org/a.pdf>", "https://x.org/a.pdf"),
        ("<x.org>", "https://x.org/a.pdf"),
        ("- [the paper](https://x.org/a.pdf)", "https://x.org/a.pdf"),
        ("* `a.pdf`  # court order", "a.pdf"),
        ("reports/annual report.PDF", "reports/annual report.PDF"),
        ('"Smith, Ann ""draft"".pdf"', 'Smith, Ann "draft".pdf'),
        ("https://x.org/a b.pdf#page=2", "https://x.org/a%20b.pdf"),
        ("https://x.org/a.pdf;jsessionid=1", "https://x.org/a.pdf;jsessionid=1"),
    ],
)
def test_unambiguous_line_matches_its_document(tmp_path, line, url):
    entry = read_second_line(tmp_path, line)
    assert TakedownList({entry: {}}).find_entry("id", url) == entry
