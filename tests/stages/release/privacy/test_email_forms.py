"""Wrapped, grouped and obfuscated e-mail addresses are replaced, and similar prose and code are not."""

import time
from itertools import accumulate, pairwise

import pymupdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.corpus.document import are_offsets_valid
from finepdfs_assets.stages.release.privacy.redact import PLACEHOLDERS, find_pii, redact_note, redact_pages, redact_text
from tests.support import generate_prose, read_rows

# Exactly the text between « and » is an address.
MARKED_TEXTS = [
    "«(ann, bob)@cs.umd.edu», «[ann,bob]@umd.edu» and «<ann|bob>@umd.edu»",
    "(«(ann.lee; bob) @ umd.edu»), «\\{ann, bob\\}@umd.edu», «{ann*, bob†}@umd.edu», «{ann,bob}.lee@umd.edu»",
    "«(ann,\nbob)@ulm.de» [1]«ann@ulm.de» (Ann Lee)«ann@ulm.de»",
    "«ann{at}umd.edu», «ann {at} umd {dot} edu», «ann<at>umd<dot>edu», «ann[@]umd[.]edu», «ann&#64;umd.edu»",
    "Ask «ann AT cs DOT umd DOT edu» or «bob AT cs.umd.edu» today",
    "Ask «ann DOT lee AT ulm DOT de» or «ann dot lee at gmail dot com» today",
    "Ask «ann at cs dot umd dot edu», «ann [dot] lee [at] ulm [dot] de» or «ann@ulm dot de»",
    "«ann_at_umd.edu», «ann-at-ulm-dot-ac-dot-uk», «ann.lee at cs.umd.edu». E-mail: «ann at ulm.de»",
    "«ANN@ CS.UMD.EDU», «ann @ cs . umd . edu», «ann\n@umd.edu», «ann@\r\numd.edu», «ann@\n\numd.edu»",
    "E-mail: «ann. lee@umd.edu». Ann Lee «ann. lee@umd.edu»",
    "<td>«ann.<br>lee@cs.<br>umd.edu»</td><td>«ann@<br>umd.edu»</td>",
    "| «ann@univer sity.edu» | «ann@gmail.co m» | «ann@uni- ulm.de» | «Ann. Lee@umd.edu» |",
    "| «bob@umd.edu» «ann. lee@umd.edu» | Room 12, «ann. lee@umd.edu» | Lee («ann. lee@umd.edu») |",
    "| Dr. «ann@umd.edu» | «ann@umd.edu» «bob.li@umd.edu» | «ann@ulm.de» ulm.de | ask the office. «ann@ulm.de» |",
    "Write to the office. «ann@umd.edu». It replies. «ann@ulm.de». in time. «ann@umd.edu». arxiv.org",
    "«ann@umd.edu». de Vries agrees. «ann@ulm.de». www.ulm.de",
    "Lee «ann.lee@cs.» 104 umd.edu\n\nLee «ann.lee@» 103 umd.edu\n\nLee «ann@ulm.» 106 de\n",
    "Lee «ann@cs» 105\n\n.umd.edu",
    r"Let $x$ ask «$ann.lee$@$cs.umd.edu$», «$\{ann^{1},bob\}$@umd.edu» or «ann@$\mathrm{ulm}.de$» for $y$.",
    "Ask «ann¹@umd.edu» or «{ann⁴, bob†}@umd.edu»",
    "We report $P$@$k$. Recall@$k$ is lower, as is $A$@$B$, at $5@$2.50.",
    "Look at the dot com era. LOOK AT THE DOT COM ERA. She worked at amazon dot com.",
    "It is hosted at arxiv.org, taught at cs.umd.edu, and AVAILABLE AT SHOP.COM. Visit us at shop dot co dot uk.",
    "look_at_me.py, created_at_time.id, work-at-home.com, \\hat{at}x.left",
    "y = (a, b)@self.weight + x[i]@w.data + x @ self.wq + (a + b) @ w.to(device) + f(x)@np.eye(3)",
    "import app\n@app.route('/')\ndef f(): pass\n\n@pytest.mark.slow",
    "Log in as user@host. It is fast, and root@box. in turn is slow. ssh root@box run.sh",
    "We report P@10. It beats arxiv.org search, as does (see below) @ shop.com",
]
ADDRESSES = ["ann.lee@cs.umd.edu", "j.r.smith@eng.ox.ac.uk", "bob@ulm.de", "li.wei@mail.pku.edu.cn", "eve@corp.it"]


def wrap_at_punctuation(address):
    """Return every variant of `address` with one line break before or after a dot or `@`."""
    offsets = [index + side for index, character in enumerate(address) if character in ".@" for side in (0, 1)]
    return [f"{address[:offset]}\n{address[offset:]}" for offset in offsets]


@pytest.mark.parametrize("marked_text", MARKED_TEXTS)
def test_only_addresses_are_replaced(marked_text):
    parts = marked_text.replace("»", "«").split("«")
    text = "".join(parts)
    assert [text[finding.start : finding.end] for finding in find_pii(text)] == parts[1::2]
    assert redact_text(text).replace(*reversed(PLACEHOLDERS["email"])).split(PLACEHOLDERS["email"][0]) == parts[::2]


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(("template", "gap"), [("| Lee | {} | 12 |", " "), ("Lee\n{}\nRoom 12", "\n")])
def test_wrapped_address_is_replaced_whole(address, template, gap):
    for wrapped in wrap_at_punctuation(address):
        assert redact_text(template.format(wrapped.replace("\n", gap))) in map(
            template.format, PLACEHOLDERS["email"]
        ), wrapped


def test_addresses_wrapped_in_pdf_table_cells_are_not_published(tmp_path, build):
    with pymupdf.open() as document:
        for page_index, address in enumerate(ADDRESSES):
            page = document.new_page()
            page.insert_textbox((60, 60, 540, 200), generate_prose(page_index, 5), fontsize=10)
            cells = [(f"Member {index}", cell, "Room 12") for index, cell in enumerate(wrap_at_punctuation(address))]
            for row_index, row in enumerate([("Name", "Contact", "Office"), *cells]):
                for column_index, cell in enumerate(row):
                    left, top = 60 + 160 * column_index, 220 + 36 * row_index
                    page.draw_rect((left, top, left + 160, top + 36))
                    page.insert_text((left + 4, top + 12), cell, fontsize=9)
        document.save(tmp_path / "members.pdf")
    build(tmp_path / "corpus", tmp_path / "members.pdf", **{"ocr.engine": "none", "quality.english_min_score": -10})
    [row] = read_rows(tmp_path / "corpus")
    for address, (start, end) in zip(ADDRESSES, pairwise([0, *row["page_ends"]]), strict=True):
        page_text = row["text"][start:end]
        contacts = [line.split(" | ")[1] for line in page_text.splitlines() if line.startswith("| Member")]
        assert len(contacts) == len(wrap_at_punctuation(address))
        assert set(contacts) <= set(PLACEHOLDERS["email"])
        assert page_text.endswith("| Room 12 |")


@pytest.mark.parametrize(
    "text", ["ann.\n" * 300 + "lee@umd.edu", "ann@umd.edu" + " .de" * 300, "a" * 9000 + "@umd.edu"]
)
def test_placeholder_is_not_extended_over_neighbouring_text(text):
    assert find_pii(redact_text(text)) == []
    assert len(redact_text(text)) > len(text) * 0.9


FRAGMENTS = [*" \n.@,()[]|-", "\n\n", "ann", "umd", "edu", "de", "ann@umd.edu", " AT ", " DOT ", "{at}", "| ", "<br>"]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join), min_size=1, max_size=4))
def test_page_ends_stay_valid_and_no_address_remains(pages):
    text, page_ends = redact_pages("".join(pages), list(accumulate(map(len, pages))))
    assert are_offsets_valid(text, page_ends)
    assert len(page_ends) == len(pages)
    assert find_pii(text) == []


@pytest.mark.parametrize(
    "unit",
    [
        "a@",
        "ann@b. ",
        "a .",
        "(a, b",
        "a, b)@",
        "a AT b DOT ",
        "| a@b c ",
        "a- ",
        " ",
        "/a",
        " /",
        "%25",
        "?a=/",
        "a://",
    ],
)
def test_time_is_linear_in_text_length(unit):
    def measure_seconds(character_count):
        text = f"http://a.org/?{unit * (character_count // len(unit))}@umd.edu"
        start = time.process_time()
        redact_note(text)
        return time.process_time() - start

    assert measure_seconds(24_000) < 20 * measure_seconds(3_000) + 0.05
