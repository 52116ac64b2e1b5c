"""E-mail and IP addresses are replaced, and similar strings are not."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.corpus.document import are_offsets_valid
from finepdfs_assets.stages.release.privacy.redact import (
    PLACEHOLDERS,
    find_pii,
    redact_note,
    redact_pages,
    redact_text,
    redact_url,
)

# Exactly the text between « and » is an address.
MARKED_TEXTS = [
    "Write to «ann.lee+pdf@mail.uni-ulm.de».",
    "«ANN@UNI.EDU», «bob_o'neil@corp.co.uk»; <«c@x.io»>",
    "| Ann |«ann@uni.edu»| 12 |",
    "'«ann@uni.edu»' and mailto:«bob@uni.edu»?subject=hello",
    "Contact........«ann@uni.edu»",
    "«jane.doe@example.org» is on a reserved domain, and still a name",
    "«josé.núñez@bücher.de» и «иван@почта.рф»",
    "请联系«wang@tsinghua.edu.cn»获取资料",
    "ติดต่อ«somchai@chula.ac.th»ได้",
    "«taro＠kyoto-u.ac.jp»まで",
    "«{ann, bob.lee,carl}@cs.uni.edu»",
    "«ann [at] uni [dot] edu» or «bob(at)uni.edu»",
    "«ann @ uni.edu» and «bob@ uni.de»",
    "«ann@\nuni.edu», «bob@uni-\nulm.de» and «carl@uni.\nedu» over line ends",
    "«ann\\_lee@uni.edu» in Markdown",
    "https://x.org/confirm?mail=«ann%40uni.edu»&id=3",
    "«ann@uni.edu».pdf",
    "«root@93.184.216.34»",
    "Follow @finepdfs, reach P@10 of 0.4, buy 5 kg @ 2.50, sold @ www.shop.com",
    "Follow us @shop.com, see icon@2x.png, user@host:~$",
    "npm install react@18.2.0. We meet @ noon.Then we leave.",
    "The request came from «93.184.216.34».",
    "«151.101.1.69» - - [10/Oct/2020] GET /",
    "服务器«114.114.114.114»无响应",
    "http://«52.1.2.3»:8080/ and «34.117.59.81»/32",
    "Use «8.8.8.8» if all else fails",
    "DNS: «1.1.1.1», «1.0.0.1»",
    "The IP address is «4.2.2.2», the other «5.9.10.11»:443",
    "Reach «2a00:1450:4001:81b::200e» or [«2606:4700:4700::1111»]:53",
    "10.0.0.1 192.168.1.20 172.16.5.4 127.0.0.1 169.254.1.1 203.0.113.9 255.255.255.0 224.0.0.251 0.0.0.0",
    "2001:db8::1 fe80::1 at 2020:10:11 12:30:45, ISO 2859:1999",
    "Section 4.2.1.3 explains it, as 4.2.1.4 does; see also 12.3.1.45.",
    "4.2.1.3 DNS server configuration\n4.2.1.4 IP addresses\n8.8.4.4 Fire doors",
    "Configure the server as described in 4.2.1.3.",
    "| 1.1.1.1 | Scope | 12 |",
    "§ 52.3.1.2, clauses 45.2.1.3 and Abschnitt 33.1.2.4",
    "version 2.6.32.59, v1.2.3.4, Chrome/118.0.59.70, Firmware: 91.3.2.1, EC 2.7.1.137",
    "OID 1.3.6.1.4.1.311, 999.1.1.1, 01.02.03.04, 1.000.000.000",
    "Umsatz 1.234.123.100 € oder Rp 2.150.200.125",
]


@pytest.mark.parametrize("marked_text", MARKED_TEXTS)
def test_only_addresses_are_found(marked_text):
    text = marked_text.replace("«", "").replace("»", "")
    actual = text
    for span in reversed(find_pii(text)):
        actual = f"{actual[: span.start]}«{actual[span.start : span.end]}»{actual[span.end :]}"
    assert actual == marked_text
    assert find_pii(redact_text(text)) == []


def test_placeholder_depends_only_on_address():
    addresses = [f"user{n}@uni.edu" for n in range(20)] + [f"93.184.216.{n}" for n in range(1, 60)]
    forward = redact_text(" ".join(addresses)).split()
    assert (
        forward
        == redact_text(" ".join(reversed(addresses))).split()[::-1]
        == [redact_text(address) for address in addresses]
    )
    assert set(forward) == {*PLACEHOLDERS["email"], *PLACEHOLDERS["ip"]}


def test_page_ends_follow_replacements():
    pages = ["From a@b.org", "\n\nnothing", "\n\n93.184.216.34 and a.very.long.name.indeed@department.university.edu"]
    text, ends = redact_pages("".join(pages), [12, 21, len("".join(pages))])
    assert [text[start:end] for start, end in pairwise([0, *ends])] == [redact_text(page) for page in pages]


def test_address_spanning_two_pages_is_replaced():
    text, ends = redact_pages("to ann@uni.edu now", [8, 18])
    assert [text[start:end] for start, end in pairwise([0, *ends])] == [f"to {redact_text('ann@uni.edu')}", " now"]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://ann:secret@uni.edu/a.pdf", "https://uni.edu/a.pdf"),
        ("https://uni.edu/get?to=ann%40uni.edu&n=1", f"https://uni.edu/get?to={redact_text('ann%40uni.edu')}&n=1"),
        ("http://5.9.10.11/a.pdf", f"{redact_text('http://5.9.10.11')}/a.pdf"),
        ("cvs/ann@uni.edu.pdf", f"cvs/{redact_text('ann@uni.edu')}.pdf"),
        ("https://uni.edu/docs/4.2.1.3/a%20b.pdf", "https://uni.edu/docs/4.2.1.3/a%20b.pdf"),
        (None, None),
    ],
)
def test_url_is_redacted(url, expected):
    assert redact_url(url) == expected
    assert "ann" not in (expected or "").replace("firstname", "")


FRAGMENTS = [
    *" \n.@-:,{}",
    "\n\n",
    "ann",
    "uni.edu",
    "ann@uni.edu",
    "93.184.216.34",
    "4.2.1.3",
    "IP ",
    "v",
    "7",
    "中",
    "😀",
]


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join), min_size=1, max_size=4))
def test_page_ends_stay_valid_and_no_address_remains(pages):
    ends = [len("".join(pages[: n + 1])) for n in range(len(pages))]
    text, new_ends = redact_pages("".join(pages), ends)
    assert are_offsets_valid(text, new_ends)
    assert len(new_ends) == len(pages)
    assert find_pii(text) == []


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("as in /home/ann/My Papers/a.pdf", "as in a.pdf"),
        (r"see C:\Users\Ann Lee\a.pdf", "see a.pdf"),
        ("model:/srv/models/small", "model:small"),
        ("(~/scans/a.pdf)", "(a.pdf)"),
        ("spam and/or bait, 1/2/2024, yes / no / maybe", None),
        ("from https://example.org/papers/a.pdf", None),
    ],
)
def test_note_loses_only_local_directories(note, expected):
    assert redact_note(note) == (expected or note)
