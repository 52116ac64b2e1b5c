"""Entry matching, and the parsing of list files."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.steps.takedown.entries import parse_entry, read_entry_list
from finepdfs_assets.steps.takedown.takedown_list import TakedownList

UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"


def is_covered(entry, url, document_id=f"<urn:uuid:{UUID}>"):
    return TakedownList({parse_entry(entry): {}}).find_entry(document_id, url) is not None


@pytest.mark.parametrize(
    ("entry", "url"),
    [
        (UUID.upper(), None),
        (f"urn:uuid:{UUID}", None),
        ("https://uni.edu/a b.pdf#page=2", "http://WWW.Uni.edu:80/a%20b.pdf"),
        ("uni.edu/get?id=1", "https://ann:secret@uni.edu/get?id=1"),
        ("Uni.EDU", "https://files.cs.uni.edu.:8443/a.pdf"),
        ("*.uni.edu", "https://uni.edu/a.pdf"),
        ("www.uni.edu", "https://uni.edu/a.pdf"),
        ("bücher.de", "https://xn--bcher-kva.de/a.pdf"),
        ("203.0.113.9", "http://203.0.113.9/a.pdf"),
        ("reports\\café.pdf", "reports/cafe\u0301.pdf"),
        (' "a, b.pdf" ', "a, b.pdf"),
    ],
)
def test_entry_covers_equivalent_url(entry, url):
    assert is_covered(entry, url)


@pytest.mark.parametrize(
    ("entry", "url"),
    [
        ("uni.edu", "https://notuni.edu/a.pdf"),
        ("uni.edu", "https://uni.edu.other.org/uni.edu"),
        ("uni.edu", "https://uni.edu@other.org/a.pdf"),
        ("uni.edu", "uni.edu/a.pdf"),
        ("www.uni.edu", "https://cs.uni.edu/a.pdf"),
        ("edu", "https://uni.edu/a.pdf"),
        ("https://uni.edu/a.pdf", "https://uni.edu/A.pdf"),
        ("https://uni.edu/get?id=1", "https://uni.edu/get?id=12"),
        ("a.pdf", "https://uni.edu/a.pdf"),
        ("a.pdf", "old/a.pdf"),
    ],
)
def test_entry_does_not_cover_other_url(entry, url):
    assert not is_covered(entry, url)


@pytest.mark.parametrize(
    "content",
    [
        "uni.edu\nhttps://x.org/a,b.pdf#2\n",
        "\ufeff# From legal\r\n\r\n  uni.edu  # the whole site\r\nhttps://x.org/a,b.pdf#2\r\nuni.edu",
        'URL,\n,\nuni.edu,\n"https://x.org/a,b.pdf#2",\n',
        'sep=;\n""\n"url"\nuni.edu\nhttps://x.org/a,b.pdf#2\n',
        "uni.edu;;\rhttps://x.org/a,b.pdf#2;;\r",
    ],
)
def test_list_file_variants_are_parsed(tmp_path, content):
    (tmp_path / "list.txt").write_bytes(content.encode())
    assert read_entry_list(tmp_path / "list.txt") == ["uni.edu", "https://x.org/a,b.pdf#2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"uni.edu\nhttps://a.org/1.pdf, https://a.org/2.pdf", "line 2: .*several"),
        (b"uni.edu\tcopyright", "line 1: .*several"),
        (b"url,reason\nuni.edu,copyright", "line 1: .*several columns"),
        (b"https://uni.edu/", "write its domain: uni.edu"),
        ("uni.edu".encode("utf-16"), "UTF-8"),
        ("uni.edu".encode("utf-16-le"), "control character"),
        (b"a" * 10_000, "8,192 characters"),
    ],
)
def test_ambiguous_list_is_rejected_with_line_number(tmp_path, content, message):
    (tmp_path / "list.txt").write_bytes(content)
    with pytest.raises(FinepdfsError, match=message):
        read_entry_list(tmp_path / "list.txt")


FRAGMENTS = [
    *"\n\r\t ,;\"'#/.:@*[]%?\\\0<>",
    "https://",
    "www.",
    "uni.edu",
    "ü",
    "xn--",
    UUID,
    "url",
    "a" * 70,
    "\ufeff",
]


@settings(max_examples=700, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS).map(str.encode) | st.binary(max_size=2), max_size=14).map(b"".join))
def test_arbitrary_list_is_parsed_or_rejected(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed-list.txt"
    path.write_bytes(content)
    with contextlib.suppress(FinepdfsError):
        for entry in read_entry_list(path):
            takedowns = TakedownList({entry: {}})
            assert takedowns.find_entry(entry, None) == takedowns.find_entry("", entry) == entry
            assert takedowns.find_entry("other", "https://elsewhere.example/other.pdf") is None
