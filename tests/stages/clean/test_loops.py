from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.stages.clean import loops as loop_search
from finepdfs_assets.stages.clean.loops import measure_repetition
from finepdfs_assets.stages.clean.repair import remap_page_ends, remove_spans, restore_spans, select_automatic_repairs
from tests.stages.clean.texts import generate_article, generate_paragraph

fast_settings = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def get_spans(loops):
    return [(loop.kept_end, loop.end) for loop in loops]


def repair_text(text):
    return remove_spans(text, get_spans(select_automatic_repairs(measure_repetition(text).loops, len(text))))


def get_distinct_paragraphs(text):
    return list(dict.fromkeys(" ".join(line.split()) for line in text.split("\n") if line.strip()))


LINES = [
    generate_paragraph(0),
    generate_paragraph(1),
    " " + generate_paragraph(1),
    generate_paragraph(2, 5),
    "漢字の段落です。" * 20,
    "😀 " + generate_paragraph(3),
    "| a | b |",
    "",
    "\r",
]
blocks = st.recursive(
    st.sampled_from(LINES).map(lambda line: [line]),
    lambda inner: st.tuples(st.lists(inner, min_size=1, max_size=4), st.integers(1, 4)).map(
        lambda pair: [line for block in pair[0] for line in block] * pair[1]
    ),
    max_leaves=8,
)
texts = st.lists(blocks, max_size=4).map(
    lambda drawn_blocks: "\n".join(line for block in drawn_blocks for line in block)
)


@fast_settings
@given(texts, st.randoms(use_true_random=False))
def test_any_subset_of_loops_keeps_every_paragraph_and_round_trips(text, rng):
    spans = get_spans(loop for loop in measure_repetition(text).loops if rng.random() < 0.8)
    cleaned = remove_spans(text, spans)
    assert get_distinct_paragraphs(cleaned) == get_distinct_paragraphs(text)
    assert restore_spans(cleaned, spans, [text[start:end] for start, end in spans]) == text


@fast_settings
@given(texts)
def test_removed_text_consists_of_copies_of_its_witness(text):
    for loop in measure_repetition(text).loops:
        kept_lines = [line.strip() for line in text[loop.start : loop.kept_end].split("\n") if line.strip()]
        removed_lines = [line.strip() for line in text[loop.kept_end : loop.end].split("\n") if line.strip()]
        assert len(removed_lines) // len(kept_lines) == loop.copies - 1 >= 1
        assert removed_lines == (kept_lines * loop.copies)[: len(removed_lines)]


@fast_settings
@given(texts, st.lists(st.floats(0, 1), max_size=8))
def test_remapped_offsets_delimit_the_remaining_text_of_each_page(text, breaks):
    page_ends = [*sorted(int(fraction * len(text)) for fraction in breaks), len(text)]
    spans = get_spans(measure_repetition(text).loops)
    removed_offsets = {offset for start, end in spans for offset in range(start, end)}
    expected = [
        "".join(text[offset] for offset in range(a, b) if offset not in removed_offsets)
        for a, b in pairwise([0, *page_ends])
    ]
    assert remap_page_ends(text, page_ends, spans) == list(accumulate(map(len, expected)))
    assert remove_spans(text, spans) == "".join(expected)


@pytest.mark.parametrize("page_ends", [None, [], [3], [9, 2, 10], [4, 11]])
def test_invalid_offsets_become_null(page_ends):
    assert remap_page_ends("0123456789", page_ends, [(2, 4)]) is None


@pytest.mark.parametrize("copies", [2, 3, 7])
@pytest.mark.parametrize("separator", ["\n", "\n\n", " \r\n\r\n"])
def test_repeated_document_is_reduced_to_one_copy(copies, separator):
    body = generate_article(0, 8)
    assert repair_text(f"Title\n{separator.join([body] * copies)}\nThe end").split() == f"Title {body} The end".split()


def test_short_duplicated_document_is_reduced_to_one_copy():
    assert repair_text(f"{generate_article(0, 2)}\n{generate_article(0, 2)}") == generate_article(0, 2)


def test_line_repeated_across_page_breaks_is_reduced_to_one_copy():
    page = "\n".join(["The same sentence again."] * 40)
    assert repair_text("\n\n".join([page] * 9)) == "The same sentence again."


def test_loop_is_detected_when_none_of_its_paragraphs_is_unique():
    unit = "\n".join(generate_paragraph(number) for number in (0, 1, 2, 3, 2, 1, 3, 0))
    assert repair_text("\n".join([unit] * 4)) == unit


def test_nested_loop_in_the_kept_copy_is_repaired():
    unit = "\n".join([generate_paragraph(0), *[generate_paragraph(1)] * 30, generate_paragraph(2)])
    assert repair_text(f"{unit}\n{unit}") == "\n".join(map(generate_paragraph, range(3)))


def test_partial_copy_is_kept_if_text_follows():
    body = "Heading\n" + generate_article(0, 8)
    assert repair_text(f"{body}\n{body}\n{body}\nHeading\nNews") == f"{body}\nHeading\nNews"
    assert repair_text(f"{body}\n{body}\n{body}\nHeading") == body


CHORUS = "\n".join(generate_paragraph(number, 12) for number in range(4))
UNREPAIRED_TEXTS = {
    "legal clause": "\n\n".join(f"Article {number}\n{generate_paragraph(0, 200)}" for number in range(20)),
    "responses": "\n".join(f"For {generate_paragraph(number, 8)}\nLord, hear our prayer." for number in range(200)),
    "litany": "Let us pray.\n" + "Lord, have mercy.\n" * 40,
    "refrain": "\n\n".join([generate_paragraph(10), CHORUS, generate_paragraph(11), CHORUS, CHORUS, CHORUS]),
    "table": "| Item | State |\n|---|---|\n" + "| Fire extinguisher | checked and in order |\n" * 300,
    "tabbed table": "Item\tState\n" + "Fire extinguisher\tchecked\n" * 300,
    "figures": "0.00 0.00 0.00 n/a\n" * 500,
    "form": "Name: ______________________________\n" * 200,
    "block in a long text": "\n".join(
        [generate_article(0, 40), *[generate_paragraph(99)] * 10, generate_article(40, 40)]
    ),
    "one line": "again and " * 1000,
}


@pytest.mark.parametrize("text", UNREPAIRED_TEXTS.values(), ids=UNREPAIRED_TEXTS)
def test_contextual_repetition_is_not_repaired(text):
    assert repair_text(text) == text


def test_loop_signature_is_independent_of_its_offset():
    (loop_at_start,) = measure_repetition("\n".join([*[generate_paragraph(99)] * 10, generate_article(0, 40)])).loops
    (loop_in_middle,) = measure_repetition(UNREPAIRED_TEXTS["block in a long text"]).loops
    assert (loop_at_start.copies, loop_at_start.signature) == (10, loop_in_middle.signature)


def test_chunk_size_does_not_change_the_result(monkeypatch):
    text = "\n\n".join([generate_article(0, 8)] * 3)
    unchunked = measure_repetition(text)
    monkeypatch.setattr(loop_search, "CHUNK_CHARACTERS", 100)
    assert measure_repetition(text) == unchunked
    assert unchunked.repeated_characters == 2 * sum(len(generate_paragraph(number)) for number in range(8))
