import random
from contextlib import suppress

import polars as pl
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.sql import evaluate_condition, list_identifiers

FRAME = pl.DataFrame(
    {"count": [1, 2, None], "metadata": ['{"licence": "select"}', "{}", None], "scores": [[1.0, 3.0], [1.0], None]}
)


@pytest.mark.parametrize(
    "condition",
    [
        "count < 2",
        "count\xa0<\r\n2",
        "count in (1, 5) -- a comment's text",
        "count NOT IN (2) AND metadata NOT IN ('a)', 'it''s')",
        "metadata->>'licence' = 'select'",
        "metadata::json->>'licence' IN ('select')",
        r"metadata ~ '\w{6}' or metadata like '\'",
        'array_upper("scores") > 2',
        "CASE WHEN count BETWEEN 0 AND 1 THEN true END",
        "substr(metadata, 3, 1) ILIKE 'L'",
        "CASE WHEN count = 0 OR count = 1 THEN true END or false AND (true OR true)",
        pytest.param(" OR ".join(f"count = {-index}" for index in range(-1, 1000)), id="long disjunction"),
    ],
)
def test_condition_selects_the_first_row(condition):
    assert evaluate_condition(FRAME, condition).to_list() == [True, False, False]
    used_columns = FRAME.select(list_identifiers(condition) & set(FRAME.columns))
    assert evaluate_condition(used_columns.clear(), condition).to_list() == []


def test_column_without_a_type_is_a_string():
    assert evaluate_condition(pl.DataFrame({"label": [None]}), "label LIKE 'a%'").to_list() == [False]


def test_random_condition_is_refused_or_depends_only_on_its_row():
    generator = random.Random(1)
    operands = [
        "count",
        "count",
        "1",
        "NULL",
        "'a'",
        "metadata",
        "scores",
        "scores[1]",
        "*",
        "",
        "metadata->>'licence'",
    ]
    functions = ["", "", "", "abs", "length", "count", "max", "first", "unnest", "array_sum", "row_number"]
    operators = ["=", "<", ">", "= 1 OR 0 <", "> 0 AND 1 <", "+ 1 >", "LIKE", "IN", "OVER () >"]
    valid_count = 0
    for _ in range(400):
        left, right = (f"{generator.choice(functions)}({generator.choice(operands)})" for _ in range(2))
        condition = f"{left} {generator.choice(operators)} {right}"
        with suppress(FinepdfsError):
            matches = evaluate_condition(FRAME, condition).to_list()
            assert matches == [evaluate_condition(row, condition).item() for row in FRAME.iter_slices(1)], condition
            valid_count += 1
    assert valid_count >= 10


def test_constant_applies_to_every_row():
    assert evaluate_condition(FRAME, "true").to_list() == [True] * 3


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (" ", "must have"),
        ("count <", "valid"),
        ("count < 2 extra", "valid"),
        ("cuont < 2", "cuont"),
        ("count + 1", "true or false"),
        ("count < 'a'", "invalid"),
        ("unknown_function(count)", "unknown_function"),
        ("count > avg(count)", "one row"),
        ("count IN (1) AND count > max(count)", "one row"),
        ("count(*) > 1", "one row"),
        ("count = 1 OR row_number() OVER () > 1", "one row"),
        ("unnest(scores) > 1", "one value for each row"),
        pytest.param("+".join(["count"] * 10_000) + " > 1", "operators", id="long sum"),
        ("count < 2; count < 3", "unexpected"),
        ("metadata = “a”", "single quotes"),
    ],
)
def test_invalid_condition_names_its_cause(condition, message):
    with pytest.raises(FinepdfsError, match=message):
        evaluate_condition(FRAME, condition)


@pytest.mark.parametrize(
    "template",
    [
        "count IN (SELECT count FROM read_csv('{}'))",
        "count IN (FROM READ_CSV ('{}'))",
        "count IN (FROM \"read_csv\"('{}'))",
        "true) AS matches FROM read_csv('{}') WHERE (true",
        "/* ' */ count IN (SELECT count FROM read_csv('{}')) /* ' */",
        "metadata = E'\\'' OR count IN (SELECT count FROM read_csv('{}')) --'",
        "metadata = $$'$$ OR count IN (SELECT count FROM read_csv('{}')) --'",
    ],
)
def test_condition_cannot_read_a_file(template, tmp_path):
    (file := tmp_path / "counts.csv").write_text("count\n1\n")
    with pytest.raises(FinepdfsError, match=r"only its own row|unexpected"):
        evaluate_condition(FRAME, template.format(file))
