import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.stages.clean.decisions import (
    Decision,
    DecisionType,
    format_decisions,
    parse_decisions,
    select_effective_decision,
)
from finepdfs_assets.stages.clean.merging import merge_decisions

SPAM, USEFUL, KEEP = (
    Decision(decision_type, "a") for decision_type in (DecisionType.SPAM, DecisionType.USEFUL, DecisionType.KEEP)
)


def parse_text(text):
    return parse_decisions(text.encode(), "decisions.csv")


@pytest.mark.parametrize(
    "text",
    [
        "decision,id\nspam,é 1\nuseful,007\n",
        "\ufeffdecision,id\r\nspam,é 1\r\nuseful,007",
        "decision,id\rspam,é 1\ruseful,007\r",
        "Decision;ID;;\nSPAM;é 1;;\n;;;\nUseful;007;;\n",
        "id\tdecision\tmy column\né 1\tspam\tx\n007\tuseful\n008\t\tnot sure yet\n",
        'My review\n\n"decision", "id"\n spam , "é 1"\n\ndecision,id\nuseful,007 ,\n',
    ],
)
def test_csv_dialects_parse_to_the_same_decisions(text):
    assert parse_text(text) == [Decision(DecisionType.SPAM, "é 1"), Decision(DecisionType.USEFUL, "007")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"spam,a\n", "no header"),
        (b"decision,id\nspam,a\nusefull,b\n", "line 3: 'usefull' is not a decision. Write useful"),
        (b"decision,id\nspam,\n", "line 2: the decision 'spam' has no id"),
        (b"decision,id\nspam,a,b\n", "line 2: more cells than the header"),
        (b'decision,id,note\nspam,a,"open\nuseful,b,\n', "line 3: unexpected end of data"),
        (b"decision,id,id\nspam,a,b\n", "two columns called id"),
        (b"decision,id,loop\nspam,a,L12\n", "a loop goes with repair or leave"),
        ("decision,id\nspam,é\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_ambiguous_file_is_rejected_with_its_cause(data, message):
    with pytest.raises(FinepdfsError, match=message):
        parse_decisions(data, "decisions.csv")


@pytest.mark.parametrize("header", ["text_sha256", "Text SHA-256", "textSha256"])
def test_header_matches_with_any_word_separator(header):
    assert parse_text(f"decision,id,{header}\nspam,a,{'f' * 64}") == [
        Decision(DecisionType.SPAM, "a", text_sha256="f" * 64)
    ]


cells = st.text("ab'\"=+-@,;\t\n é", max_size=6).map(str.strip)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.builds(Decision, st.sampled_from(DecisionType), cells.filter(bool), url=cells, note=cells), max_size=4)
)
def test_decisions_round_trip_through_csv(decisions):
    assert parse_decisions(format_decisions(decisions), "decisions.csv") == decisions


def test_no_cell_is_written_as_a_formula():
    assert b"spam,'=1+1,,,,'@me,'-2" in format_decisions(
        [Decision(DecisionType.SPAM, "=1+1", reviewer="@me", note="-2")]
    )


def test_mutated_file_is_parsed_or_rejected():
    rng = random.Random(0)
    valid_csv = format_decisions(
        [Decision(decision_type, f"id {decision_type}", note='a "b",\nc') for decision_type in DecisionType]
    )
    fragments = [
        b'"',
        b",",
        b";",
        b"\t",
        b"\r",
        b"\n",
        b"\0",
        b"\xff",
        b"\xef\xbb\xbf",
        b"id",
        b"'",
        b"x" * 140_000,
        b"",
    ]
    rejected_count = 0
    for _ in range(2000):
        data = bytearray(valid_csv)
        for _ in range(rng.randint(1, 4)):
            offset = rng.randrange(min(len(data), len(valid_csv)))
            data[offset : offset + rng.randint(0, 8)] = rng.choice(fragments)
        try:
            decisions = parse_decisions(bytes(data), "decisions.csv")
        except FinepdfsError as error:
            assert str(error).startswith("decisions.csv") and len(str(error)) < 250
            rejected_count += 1
        else:
            assert parse_decisions(format_decisions(decisions), "again") == decisions
    assert 0 < rejected_count < 2000


def test_precedence_is_person_over_model_then_non_destructive():
    assert select_effective_decision([SPAM, USEFUL]) == select_effective_decision([USEFUL, SPAM]) == USEFUL
    assert select_effective_decision([Decision(DecisionType.USEFUL, "a", reviewer="model:small"), SPAM]) == SPAM


def test_new_decision_replaces_old_decision_of_the_same_category():
    repair = Decision(DecisionType.REPAIR, "a", loop="L1")
    assert merge_decisions([USEFUL, repair], [SPAM, SPAM]) == [repair, SPAM]
    assert merge_decisions([SPAM], [KEEP]) == [SPAM, KEEP]
    assert merge_decisions([SPAM, KEEP], [SPAM]) == [Decision(DecisionType.LEAVE, "a", note="restored;"), SPAM]
    model_decision = Decision(DecisionType.SPAM, "a", reviewer="model:small")
    assert merge_decisions([USEFUL, KEEP], [model_decision]) == [USEFUL, KEEP, model_decision]
