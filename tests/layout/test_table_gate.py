"""The selection of the lines that the table models see."""

import pytest

from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.rows import group_rows
from finepdfs_assets.layout.tables import PageText
from finepdfs_assets.layout.tables.gate import CONTEXT_ROW_COUNT, select_candidate_lines

PROSE = "The river rose in the night and the fields were flooded"


def build_lines(rows, xs, top=100, pitch=12):
    """Return a line for each non-empty text of `rows`, at the x of its column."""
    return [
        Line(x, top + pitch * index, x + 4 * len(text), top + pitch * index + 10, text, 10)
        for index, row in enumerate(rows)
        for x, text in zip(xs, row, strict=False)
        if text
    ]


def select_lines(lines, rules=()):
    return select_candidate_lines(PageText(PageGeometry(1, 595, 842, lines, rules), group_rows(lines), []))


def build_contents(page_numbers, left=72):
    rows = [[f"2.{index}", "Floods " + ". " * 12 + ".", str(number)] for index, number in enumerate(page_numbers)]
    return build_lines(rows, [left, left + 30, left + 200])


@pytest.mark.parametrize(
    "lines",
    [
        build_lines([["•", PROSE]] * 6, [72, 90]),
        build_lines([[PROSE, PROSE]] * 8 + [["flooded", PROSE], [PROSE, "flooded"]], [50, 290]),
        build_lines([["2.1", "Floods"], [PROSE], ["2.2", "Droughts"], [PROSE]], [72, 100]),
        build_contents([3, 4, 4, 9, 12, 20]),
    ],
    ids=["list", "columns", "headings", "contents"],
)
def test_aligned_text_has_no_candidates(lines):
    assert select_lines(lines, rules=[(50, 60, 540, 60), (50, 780, 540, 780)]) == []


def test_prose_far_from_a_table_is_not_selected():
    above, below = (build_lines([[PROSE]] * 20, [72], top) for top in (100, 400))
    table = build_lines([["Oak", "12"], ["Ash", "7"]], [72, 150], top=350)
    assert select_lines(above + table + below) == above[-CONTEXT_ROW_COUNT:] + table + below[:CONTEXT_ROW_COUNT]


@pytest.mark.parametrize("last_line", ["and so on", "from 12 to 14 15"])
def test_long_cell_of_the_last_row_is_selected_whole(last_line):
    rows = [["Oak", PROSE], ["Ash", PROSE], ["", last_line], ["", last_line], *[["", PROSE]] * 20]
    lines = build_lines(rows, [72, 150])
    assert select_lines(lines) == lines


def test_ruled_cells_that_share_only_their_first_row_are_selected():
    lines = build_lines([["Tree", "Use"], ["English", ""], ["", "Barrels"], ["oak", ""]], [72, 150])
    assert select_lines(lines, rules=[(145, 98, 145, 150)]) == lines


def test_ruled_cells_of_prose_are_selected():
    lines = build_lines([[PROSE, PROSE]] * 8, [50, 290])
    assert select_lines(lines, rules=[(45, y, 520, y) for y in (99, 147, 195)]) == lines


def test_dot_leaders_to_unordered_numbers_are_selected():
    lines = build_contents([31, 4, 40, 9, 12, 2])
    assert select_lines(lines) == lines


def test_table_beside_contents_is_selected():
    table = build_lines([["Oak", "12"]] * 6, [50, 120])
    assert set(table) <= set(select_lines(table + build_contents([3, 4, 4, 9, 12, 20], left=300)))


def test_table_of_very_many_columns_is_selected():
    lines = build_lines([["7"] * 60] * 3, range(10, 550, 9))
    assert select_lines(lines) == lines
