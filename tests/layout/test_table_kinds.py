"""Financial, sideways, adjacent and continued tables, text that only resembles a table, and invariants."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pymupdf
import pytest

from finepdfs_assets.layout.compose import compose_pages
from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.math.markup import wrap_formula
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.rows import group_rows
from finepdfs_assets.layout.tables import PageText, detect_document_tables
from finepdfs_assets.layout.tables.borders import Borders, build_layers
from finepdfs_assets.layout.tables.extent import predict_links
from finepdfs_assets.layout.tables.fragments import PageFragments
from finepdfs_assets.layout.tables.groups import Groups
from finepdfs_assets.layout.tables.line_arrays import LineMeasurer
from finepdfs_assets.layout.tables.models import Proposals
from finepdfs_assets.layout.tables.neighbours import find_neighbours
from finepdfs_assets.layout.tables.page_graph import PageGraph
from finepdfs_assets.layout.tables.tag_evidence import TagEvidence
from finepdfs_assets.layout.tags import Element, TaggedText
from finepdfs_assets.stages.extract.parse import parse_page
from tests.layout.pdfs import PdfBuilder, extract_pdf_pages, format_table, generate_paragraph

ROWS = [["Region", "Sown", "Reaped"], ["North", "1,204", "980"], ["South", "877", "1,015"], ["Islands", "45", "39"]]


def draw_right_aligned(pdf, right, y, text, font="helv"):
    pdf.draw_lines(right - pymupdf.get_text_length(text, font, 10), y, text, font=font)


def draw_statement(pdf):
    """Draw a statement with stripes, section rows and signs in cells of their own, and return its expected rows."""
    body = [
        ("Revenue:",),
        ("Timber", "12,408", "11,950", "3.8"),
        ("Orchard fruit", "977", "1,204", "(18.9"),
        ("Expenses:",),
        ("Wages and salaries", "(4,310", "(4,122", "4.6"),
        ("Depreciation", "(615", "(640", "(3.9"),
        ("Net income", "8,460", "8,392", "0.8"),
    ]
    pdf.draw_lines(322, 286, "Year Ended March 31,", font="hebo")
    pdf.draw_rules(300, 450, 289)
    for left, heading in [(300, "2024"), (380, "2023"), (462, "Change")]:
        pdf.draw_lines(left + 22, 300, heading, font="hebo")
        pdf.draw_rules(left, left + 70, 303)
    expected = [["", "Year Ended March 31,", "", ""], ["", "2024", "2023", "Change"]]
    for index, (label, *values) in enumerate(body):
        y, cells = 314 + 14 * index, [label, "", "", ""]
        if index % 2 == 0:
            pdf.page.draw_rect((60, y - 10.5, 535, y + 3.5), color=None, fill=(0.8, 0.93, 1))
        pdf.draw_lines(62 + 10 * bool(values), y, label)
        for column, value in enumerate(values):
            sign = "$" * (index in (1, 6) and column < 2)
            suffix = ")" * value.startswith("(") + "%" * (column == 2)
            pdf.draw_lines(301 + 80 * column, y, sign)
            draw_right_aligned(pdf, 364 + 78 * column, y, value)
            pdf.draw_lines(364 + 78 * column, y, suffix)
            cells[column + 1] = f"{sign} {value}{suffix}".strip()
        expected.append(cells)
    return expected


def test_financial_statement_is_one_table_with_signs_in_their_cells():
    pdf = PdfBuilder()
    pdf.draw_paragraphs(60, 200, generate_paragraph(1), width=100)
    expected = draw_statement(pdf)
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1), format_table(*expected)]


def test_lines_without_fonts_or_drawing_order_give_the_same_table():
    pdf = PdfBuilder()
    expected = draw_statement(pdf)
    geometry = parse_page(pdf.page).geometry
    lines = [Line(line.x0 - 1, line.y0 - 1, line.x1 + 1, line.y1 + 1, line.text) for line in geometry.lines]
    (page,) = compose_pages([replace(geometry, lines=lines, panels=())], "ocr")
    assert page.text == format_table(*expected)


def test_stacked_headings_are_one_header_row():
    pdf = PdfBuilder()
    pdf.draw_rules(72, 380, 264, 304, 354)
    pdf.draw_lines(76, 300, "Region", font="hebo")
    pdf.draw_lines(204, 275, "Area", "sown in", "spring", font="hebo")
    pdf.draw_lines(304, 287.5, "Tonnes", "reaped", font="hebo")
    pdf.draw_cells([76, 204, 304], 316, ROWS[1:])
    assert pdf.extract_text() == format_table(["Region", "Area sown in spring", "Tonnes reaped"], *ROWS[1:])


def test_numeric_rows_that_were_typed_into_one_row_of_cells_are_separate():
    pdf = PdfBuilder()
    pdf.draw_grid([72, 200, 300, 400], [288, 304, 346])
    pdf.draw_cells([76, 204, 304], 300, [ROWS[0], ["\n".join(column) for column in zip(*ROWS[1:], strict=True)]])
    assert pdf.extract_text() == format_table(*ROWS)


def test_labels_between_their_rows_form_a_column():
    pdf, expected = PdfBuilder(), [["Sizes", "Gear", "Speed"]]
    pdf.draw_grid([72, 200, 300, 400], [284, 304, 344, 384, 424])
    pdf.draw_cells([110, 235, 335], 298, expected)
    for index in range(3):
        rows = [["Low", str(55 + index)], ["High", str(70 + index)]]
        pdf.draw_rules(200, 400, 324 + 40 * index)
        pdf.draw_lines(110, 328 + 40 * index, f"{index + 2}0, {index + 3}5")
        pdf.draw_cells([235, 335], 318 + 40 * index, rows, step=20)
        expected += [[f"{index + 2}0, {index + 3}5", *rows[0]], ["", *rows[1]]]
    assert pdf.extract_text() == format_table(*expected)


@pytest.mark.parametrize("rotation", [90, 270])
def test_sideways_table_is_not_transposed(rotation):
    pdf, sign = PdfBuilder(), 1 if rotation == 90 else -1
    pdf.draw_paragraphs(72, 100, generate_paragraph(1))
    pdf.draw_grid([288 - 16 * sign + 16 * sign * index for index in range(5)], [300, 400, 500, 600])
    for row_index, row in enumerate(ROWS):
        for column, text in enumerate(row):
            pdf.draw_lines(288 + sign * (16 * row_index - 4), 450 + sign * (146 - 100 * column), text, rotate=rotation)
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1), format_table(*ROWS)]


def test_ruled_tables_side_by_side_are_separate():
    pdf, other_rows = PdfBuilder(), [["Tool", "Count", "Price"], ["Spade", "4", "18.50"], ["Rake", "2", "12.00"]]
    for left, rows in [(50, ROWS), (320, other_rows)]:
        pdf.draw_rules(left, left + 220, 288, 304, 288 + 16 * len(rows))
        pdf.draw_cells([left + 4, left + 100, left + 170], 300, rows)
    assert pdf.extract_text().split("\n\n") == [format_table(*ROWS), format_table(*other_rows)]


def test_table_in_one_frame_with_a_chart_has_no_tick_labels():
    pdf = PdfBuilder()
    pdf.draw_grid([60, 300, 520], [280, 360])
    pdf.draw_cells([66, 160, 240], 298, ROWS)
    for step in range(5):
        pdf.draw_lines(312, 352 - 15 * step, f"{step}.00", size=7)
        pdf.draw_rules(332, 510, 350 - 15 * step)
    pdf.page.draw_polyline([(340, 345), (390, 300), (440, 335), (500, 295)])
    assert format_table(*ROWS) in pdf.extract_text().split("\n\n")


@pytest.mark.parametrize("values", [["43", "7.1"], ["Sandy loam", "Grazing"]])
def test_first_row_on_the_next_page_is_not_a_header(values):
    pdf, rows = PdfBuilder(), [[f"Field {index}", *values] for index in range(12)]
    pdf.draw_paragraphs(72, 560, generate_paragraph(1))
    for top, part in [(640, [["Field", "Soil", "Use"], *rows[:7]]), (100, rows[7:])]:
        pdf.draw_grid([72, 200, 300, 400], range(top - 12, top + 16 * len(part) - 11, 16))
        pdf.draw_cells([76, 204, 304], top, part)
        pdf.add_page()
    first_page, second_page = pdf.extract_pages()[:2]
    assert first_page.text.endswith(format_table(["Field", "Soil", "Use"], *rows[:7]))
    assert second_page.text == format_table(["", "", ""], *rows[7:])


def measure_page(lines, rules=()):
    measurer = LineMeasurer(Borders(build_layers(rules, [])))
    return measurer.measure_lines(lines, Groups.from_lengths([lines]), np.zeros(1, np.intp))


def generate_link_proposals(lines):
    indices = np.arange(len(lines))
    return Proposals("links", (), np.zeros((len(lines) - 1, 0)), (measure_page(lines), indices[:-1], indices[1:]))


@pytest.mark.parametrize(("table_sizes", "expected"), [([10, 10], False), ([20], True), ([3] * 6 + [2], True)])
def test_tags_settle_a_close_decision_only_if_they_agree_with_confident_ones(table_sizes, expected):
    lines = [Line(72, 14 * index, 120, 14 * index + 10, "Oak", 10) for index in range(20)]
    tables = [Element("Table", "Table", (number,)) for number, size in enumerate(table_sizes) for _ in range(size)]
    runs = [TaggedText(line.box, line.text, (table,)) for line, table in zip(lines, tables, strict=True)]
    probabilities = np.where(np.arange(19) == 9, 0.55, 0.99)
    settled = TagEvidence([lambda: runs], lambda _: probabilities)(generate_link_proposals(lines))
    assert (settled[9] > 0.5) == expected
    assert (settled[9] == 0.55) == (len(table_sizes) > 2)
    assert (np.delete(settled, 9) == 0.99).all()


def test_formula_is_kept_whole_in_its_cell():
    formulas = [r"\alpha + \beta", r"|x| \le 1", r"\frac{a}{b} - c"]
    rows = [["Term", "Value"], *([wrap_formula(latex), f"0.{index}5"] for index, latex in enumerate(formulas))]
    lines = [
        Line(x, 290 + 16 * index, x + 34, 300 + 16 * index, text, 10, index=2 * index + 1 + (x > 100))
        for index, row in enumerate(rows)
        for x, text in zip((76, 150), row, strict=True)
    ]
    (page,) = compose_pages([PageGeometry(1, 595, 842, lines, [(72, y, 190, y) for y in (286, 303, 352)])], "native")
    assert page.text == format_table(
        rows[0], [r"$\alpha + \beta$", "0.05"], [r"$\vert x\vert  \le 1$", "0.15"], [r"$\frac{a}{b} - c$", "0.25"]
    )


def draw_numbered_list(pdf):
    pdf.draw_cells([72, 100], 300, [[f"{index}.", generate_paragraph(index, 4 + index)] for index in range(1, 8)])


def draw_contents(pdf):
    rows = [[f"2.{index}", generate_paragraph(index, 3)[:-1], str(10 + 3 * index)] for index in range(1, 12)]
    pdf.draw_cells([72, 110, 500], 300, rows)


def draw_commented_code(pdf):
    statements = ["total = 0;", "for (i = 0; i < n; i++) {", "  total += size[i];", "  count++;", "}", "return total;"]
    pdf.draw_lines(72, 300, *(f"{text:30}// step {index}" for index, text in enumerate(statements)), font="cour")


def draw_prose_columns(pdf):
    for seed, left in enumerate((50, 230, 410)):
        pdf.draw_paragraphs(left, 300, generate_paragraph(seed, 90), width=32)


def draw_bar_chart(pdf):
    for index, (label, value) in enumerate([("North", 62), ("South", 48), ("Islands", 35), ("Hills", 17)]):
        pdf.draw_lines(72, 300 + 20 * index, label)
        pdf.page.draw_rect((120, 290 + 20 * index, 120 + 4 * value, 304 + 20 * index), color=None, fill=(0.4, 0.6, 1))
        pdf.draw_lines(126 + 4 * value, 300 + 20 * index, str(value))


@pytest.mark.parametrize(
    "draw", [draw_numbered_list, draw_contents, draw_commented_code, draw_prose_columns, draw_bar_chart]
)
def test_aligned_text_is_not_a_table(draw):
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, 200, generate_paragraph(1))
    draw(pdf)
    assert "|---" not in pdf.extract_text()


def generate_grid_lines(rng, row_count, column_count, jitter):
    texts = ["7", "1,204", "(3.5)", "$", "%", "—", "North", "wet and dry", "12 34", "a     b", "שלום עולם", "東京"]
    lines = []
    for row in range(row_count):
        for column in range(column_count):
            x, y, text = 70 * column + rng.uniform(0, jitter), 14 * row + rng.uniform(0, jitter), rng.choice(texts)
            width, turns = (
                rng.choice([5 * len(text)] * 9 + [0, 150]) if jitter else 40,
                jitter > 9 and rng.random() < 0.1,
            )
            lines.append(Line(x, y, x + width, y + 10, text, 10, index=len(lines) + 1, turns=int(turns)))
    return lines


def generate_page(seed):
    rng = random.Random(seed)
    lines = generate_grid_lines(rng, rng.randint(2, 14), rng.randint(2, 7), jitter=rng.choice([0.5, 3, 12]))
    rules = [(0, 14 * row - 2, 500, 14 * row - 2) for row in range(15) if rng.random() < 0.7]
    rules += [(70 * column - 2, 0, 70 * column - 2, 200) for column in range(8) if rng.random() < 0.5]
    rows, rotated = group_rows(line for line in lines if not line.turns), [line for line in lines if line.turns]
    return PageText(PageGeometry(1, 595, 842, lines, rules), rows, rotated)


def count_characters(texts):
    return Counter("".join("".join(texts).split()))


def test_every_character_is_in_one_cell_or_remains_on_the_page():
    pages = [generate_page(seed) for seed in range(100)]
    for page, detection in zip(pages, detect_document_tables(pages, LineJoiner([])), strict=True):
        texts = [cell.text for table in detection.tables for row in table.rows for cell in row]
        texts += [line.text for row in [*detection.remaining_rows, detection.remaining_rotated_lines] for line in row]
        assert count_characters(texts) == count_characters(line.text for line in page.geometry.lines)


def list_cell_texts(detection):
    return [[[cell.text for cell in row] for row in table.rows] for table in detection.tables]


def test_tables_of_a_page_do_not_depend_on_the_other_pages_of_its_batch():
    pages, joiner = [generate_page(seed) for seed in range(30)], LineJoiner([])
    expected = [list_cell_texts(*detect_document_tables([page], joiner)) for page in pages]
    assert sum(map(bool, expected)) > 15
    assert list(map(list_cell_texts, detect_document_tables(pages, joiner))) == expected


@pytest.mark.parametrize("coordinate", [-1e9, 3e5, 1e30])
def test_distant_text_and_rules_do_not_affect_the_next_page(coordinate):
    page, joiner = generate_page(0), LineJoiner([])
    lines = [*page.geometry.lines, Line(coordinate, 20, coordinate + 9, 30, "far away", 10)]
    lines.append(Line(20, coordinate, 50, coordinate + 10, "12", abs(coordinate)))
    geometry = replace(page.geometry, lines=lines, rules=[(0, 12, coordinate, 12), (coordinate, 0, coordinate, 99)])
    _, detection = detect_document_tables([PageText(geometry, group_rows(lines), []), page], joiner)
    assert list_cell_texts(detection) == list_cell_texts(*detect_document_tables([page], joiner)) != []


def test_probable_fragments_without_neighbours_have_no_links():
    lines = [Line(50 * index, 20 * index, 50 * index + 20, 20 * index + 10, "12", 10) for index in range(6)]
    geometry = PageGeometry(1, 595, 842, lines)
    graph = PageGraph([PageFragments(lines, geometry)], [geometry])
    assert predict_links(graph, lambda proposals: np.ones(len(proposals.rows))) is None


def test_enclosing_rules_are_the_nearest_that_reach_the_line():
    rng = random.Random(0)
    lines = generate_grid_lines(rng, 12, 6, jitter=3)
    rules = [(left := rng.uniform(0, 300), y, left + rng.uniform(10, 200), y) for y in range(1, 170, 3)]
    measured = measure_page(lines, rules)
    for x, y, above, below in zip(measured.x, measured.y, measured.rule_above[0], measured.rule_below[0], strict=True):
        positions = [-1e5, *(top for left, top, right, _ in rules if left <= x <= right), 1e5]
        assert above == max(position for position in positions if position <= y)
        assert below == min(position for position in positions if position > y)


def test_neighbours_in_a_grid_are_the_adjacent_cells():
    row_count, column_count = 60, 9
    lines = generate_grid_lines(random.Random(0), row_count, column_count, jitter=0)
    left, right, up, down = find_neighbours(measure_page(lines)).reshape(4, row_count, -1)
    indices = np.arange(len(lines)).reshape(row_count, -1)
    assert (left[:, 1:] == indices[:, :-1]).all() and (right[:, :-1] == indices[:, 1:]).all()
    assert (up[1:] == indices[:-1]).all() and (down[:-1] == indices[1:]).all()
    assert (up[0] == indices[0]).all()


@pytest.mark.parametrize("has_header", [False, True])
def test_ruled_list_is_a_table_only_with_a_header(has_header):
    items = [(f"{number}.", generate_paragraph(number, 7)) for number in range(1, 6)]
    rows = [("Step", "Instruction")] * has_header + items
    pdf = PdfBuilder()
    for index, (marker, text) in enumerate(rows):
        for left, right, cell in [(60, 100, marker), (100, 500, text)]:
            pdf.page.draw_rect((left, 200 + 20 * index, right, 220 + 20 * index), width=0.5)
            pdf.draw_lines(left + 4, 214 + 20 * index, cell)
    [page] = extract_pdf_pages(pdf.document.tobytes())
    if has_header:
        assert page.text == format_table(*rows)
    else:
        assert [line for line in page.text.split("\n") if line] == [" ".join(item) for item in items]
