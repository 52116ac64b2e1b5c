"""Table detection, including text and charts that resemble tables."""

import datetime

import pytest

from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.rows import group_rows
from finepdfs_assets.layout.tables import Cell, PageText, detect_document_tables
from tests.layout.pdfs import PdfBuilder, format_table, generate_paragraph, wrap_text

ROWS = [["Region", "Sown", "Reaped"], ["North", "1,204", "980"], ["South", "877", "1,015"], ["Islands", "45", "39"]]
COLUMN_XS = [76, 204, 304]


def draw_borders(pdf, border_style):
    ys = [288 + 16 * index for index in range(5)]
    if border_style == "grid":
        pdf.draw_grid([72, 200, 300, 400], ys)
    elif border_style == "rows":
        pdf.draw_rules(72, 400, *ys)
    elif border_style == "header and footer":
        pdf.draw_rules(72, 400, ys[0], ys[1], ys[-1])
    elif border_style in ("boxes", "shading"):
        for row, y in enumerate(ys[:-1]):
            for left, right in [(72, 200), (200, 300), (300, 400)]:
                options = {} if border_style == "boxes" else {"color": None, "fill": (0.9 - row % 2 / 10,) * 3}
                pdf.page.draw_rect((left, y, right, y + 16), **options)


@pytest.mark.parametrize("border_style", ["grid", "rows", "header and footer", "boxes", "shading", "none"])
def test_table_is_detected_between_paragraphs(border_style):
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, 200, generate_paragraph(1))
    draw_borders(pdf, border_style)
    pdf.draw_cells(COLUMN_XS, 300, ROWS)
    pdf.draw_paragraphs(72, 385, generate_paragraph(2))
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1), format_table(*ROWS), generate_paragraph(2)]


@pytest.mark.parametrize("right_to_left", [False, True])
def test_detection_returns_cells_with_boxes_and_the_remaining_text(right_to_left):
    texts = [["", "Sown", "Reaped"], *ROWS[1:]]
    boxes = [[(x, y, x + 30, y + 10) for x in COLUMN_XS] for y in range(290, 354, 16)]
    cells = [cell for row in zip(texts, boxes, strict=True) for cell in zip(*row, strict=True)]
    lines = [Line(*box, text, size=10) for text, box in cells if text]
    note = Line(76, 400, 200, 410, "Source: our own survey.", size=10)
    geometry = PageGeometry(1, 595, 842, [*lines, note])
    page = PageText(geometry, group_rows(geometry.lines), [], right_to_left)
    (detection,) = detect_document_tables([page], LineJoiner([geometry.lines]))
    (detected,) = detection.tables
    rows = [row[::-1] if right_to_left else row for row in detected.rows]
    assert rows[0][0] == Cell()
    assert [(cell.text, cell.box) for row in rows for cell in row] == [("", None), *cells[1:]]
    assert (detected.box, detected.header_row_count) == ((76, 290, 334, 348), 1)
    assert detection.remaining_rows == [[note]]


def test_empty_rows_and_columns_are_dropped_and_pipes_are_escaped():
    pdf = PdfBuilder()
    pdf.draw_grid([72, 150, 200, 300], [288, 304, 320, 336, 352])
    pdf.draw_cells([76, 154, 204], 300, [["Shell", "", "Meaning"], [], ["a | b", "", "pipe"], ["a > b", "", "file"]])
    assert pdf.extract_text() == format_table(["Shell", "Meaning"], ["a \\| b", "pipe"], ["a > b", "file"])


@pytest.mark.parametrize("vertical_rules", [True, False])
def test_wrapped_lines_are_joined_into_one_cell(vertical_rules):
    pdf = PdfBuilder()
    rows = [[name, generate_paragraph(name, 18)] for name in ("First term", "Second term", "Third term", "Fourth term")]
    pdf.draw_grid([72, 160, 480], range(288, 489, 50)) if vertical_rules else pdf.draw_rules(
        72, 480, *range(288, 489, 50)
    )
    pdf.draw_cells([76, 164], 300, [[name, "\n".join(wrap_text(text, 55))] for name, text in rows], step=50)
    assert pdf.extract_text() == format_table([""] * len(rows[0]), *rows)


def test_spanning_heading_is_assigned_to_its_first_column():
    pdf = PdfBuilder()
    pdf.draw_lines(245, 284, "Tonnes")
    pdf.draw_rules(200, 345, 288)
    pdf.draw_rules(72, 345, 272, 304, 352)
    pdf.draw_cells(COLUMN_XS, 300, ROWS)
    assert pdf.extract_text() == format_table(["", "Tonnes", ""], *ROWS)


def test_title_and_note_inside_frame_are_paragraphs():
    pdf = PdfBuilder()
    pdf.draw_grid([72, 400], [270, 370])
    pdf.draw_lines(76, 283, "Table 1. Harvest")
    draw_borders(pdf, "grid")
    pdf.draw_cells(COLUMN_XS, 300, ROWS)
    pdf.draw_lines(76, 364, "Source: our own survey.")
    assert pdf.extract_text().split("\n\n") == ["Table 1. Harvest", format_table(*ROWS), "Source: our own survey."]


def test_space_padded_monospace_table_is_detected():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 300, *(f"{name:12}{sown:>8}{reaped:>9}" for name, sown, reaped in ROWS), font="cour")
    assert pdf.extract_text() == format_table(*ROWS)


def test_table_is_separated_from_adjacent_prose():
    pdf = PdfBuilder()
    pdf.draw_paragraphs(60, 260, generate_paragraph(1, 90), width=45)
    pdf.draw_cells([320, 400, 470], 300, ROWS)
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1, 90), format_table(*ROWS)]


def test_numeric_table_beside_picture_is_kept():
    pdf, rows = PdfBuilder(), [[str(10 * row + column) for column in (7, 3, 5)] for row in (4, 2, 9, 1)]
    pdf.page.draw_circle((450, 320), 40)
    pdf.draw_cells(COLUMN_XS, 300, rows)
    assert pdf.extract_text() == format_table([""] * len(rows[0]), *rows)


def test_repeated_table_header_is_not_removed_as_page_header():
    pdf = PdfBuilder(page_count=0)
    for page in range(5):
        rows = [[generate_paragraph(20 * page + row, 2)[:-1], str(row * page), str(row + 50)] for row in range(9)]
        pdf.add_page().draw_cells(COLUMN_XS, 70, [ROWS[0], *rows], step=22)
    assert [page.text.split("\n")[0] for page in pdf.extract_pages()] == ["| Region | Sown | Reaped |"] * 5


def test_table_of_contents_keeps_every_entry():
    pdf, entries = PdfBuilder(), [("Introduction", 1), ("Methods", 4), ("Results", 12), ("Index", 40)]
    for index, (title, page) in enumerate(entries):
        pdf.draw_lines(72, 200 + 14 * index, f"{title} {'. ' * 50}")
        pdf.draw_lines(450, 200 + 14 * index, str(page))
    assert pdf.extract_text().split() == " ".join(f"{title} ... {page}" for title, page in entries).split()


def test_chart_labels_are_removed_and_caption_is_kept():
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, 200, generate_paragraph(1))
    pdf.draw_grid(range(100, 401, 60), range(300, 501, 40))
    pdf.page.draw_polyline([(100, 480), (220, 400), (400, 320)])
    for step in range(6):
        pdf.draw_lines(80, 503 - 40 * step, str(20 * step), size=8)
        pdf.draw_lines(92 + 60 * step, 512, str(2000 + step), size=8)
    pdf.draw_lines(100, 540, "Figure 1. Yield by year.")
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1), "Figure 1. Yield by year."]


@pytest.mark.parametrize("ruled", [True, False])
def test_prose_cells_are_detected_without_row_rules(ruled):
    pdf = PdfBuilder()
    rows = [["Name", "Cause", "Effect"]]
    rows += [
        [generate_paragraph(row, 2)[:-1], generate_paragraph(row + 5, 14), generate_paragraph(row + 9, 16)]
        for row in range(4)
    ]
    pdf.draw_rules(72, 520, *[288, 304, 575] * ruled)
    pdf.draw_cells([76, 180, 350], 300, rows[:1])
    pdf.draw_cells([76, 180, 350], 318, [["\n".join(wrap_text(text, 32)) for text in row] for row in rows[1:]], step=55)
    assert pdf.extract_text() == format_table(*rows)


def test_calendar_is_read_by_row():
    pdf = PdfBuilder()
    dates = [f"{datetime.date(2025, 9, day):%A, %d %B}" for day in range(10, 18)]
    rows = [[date, generate_paragraph(index, 4 + index % 5)] for index, date in enumerate(dates)]
    pdf.draw_cells([72, 240], 300, rows)
    assert pdf.extract_text() == format_table([""] * len(rows[0]), *rows)


def test_tables_in_adjacent_page_columns_are_not_merged():
    pdf, other_rows = PdfBuilder(), [row[::-1] for row in ROWS[:1]] + ROWS[:0:-1]
    for seed, left, rows in [(1, 60, ROWS), (2, 320, other_rows)]:
        pdf.draw_cells([left, left + 80, left + 150], 150, rows)
        pdf.draw_paragraphs(left, 240, generate_paragraph(seed, 190), width=45)
    assert pdf.extract_text().split("\n\n") == [
        format_table(*ROWS),
        generate_paragraph(1, 190),
        format_table(*other_rows),
        generate_paragraph(2, 190),
    ]


def test_centred_group_label_is_assigned_to_its_first_row():
    pdf = PdfBuilder()
    rows = [["", *row] for row in [*ROWS, ["Hills", "12", "7"]]]
    pdf.draw_rules(30, 345, 288, 303, 356)
    pdf.draw_cells(COLUMN_XS, 300, [row[1:] for row in rows], step=13)
    pdf.draw_lines(32, 319.5, "Wet", "Dry", pitch=2.6)
    rows[1][0], rows[3][0] = "Wet", "Dry"
    assert pdf.extract_text() == format_table(*rows)


def test_short_definition_list_is_a_table():
    pdf = PdfBuilder()
    rows = [["open file", "read the file into memory"], ["close", "write it back"], ["quit now", "leave at once"]]
    for index, (command, meaning) in enumerate(rows):
        pdf.draw_lines(72, 300 + 12 * index, command, font="cour")
        pdf.draw_lines(200, 300 + 12 * index, meaning)
    assert pdf.extract_text() == format_table([""] * len(rows[0]), *rows)


def test_ruled_header_is_joined_with_unruled_body():
    pdf = PdfBuilder()
    pdf.draw_grid([72, 200, 300, 400], [272, 288, 304])
    rows = [["Place", "Seed", "Crop"], *ROWS]
    pdf.draw_cells(COLUMN_XS, 284, rows)
    text = pdf.extract_text()
    assert text.count("|---|---|---|") == 1
    assert text.endswith("| South | 877 | 1,015 |\n| Islands | 45 | 39 |")


def test_rows_with_missing_value_dashes_are_not_merged():
    pdf = PdfBuilder()
    values = [["26.5", "-", "-"], ["-", "47.1", "-"], ["28.1", "-", "17.7"]]
    rows = [["Set", "Model", "NQ", "WQ", "TREC"]]
    rows += [["Single", f"Model {row} of the valley (Stone et al., 2019)", *values[row % 3]] for row in range(6)]
    pdf.draw_rules(72, 500, 288, 304, 352, 400)
    pdf.draw_cells([76, 130, 350, 400, 450], 300, rows)
    assert pdf.extract_text() == format_table(*rows)


def test_long_label_before_numbers_is_a_cell():
    pdf, label = PdfBuilder(), generate_paragraph(3, 22)
    pdf.draw_cells([76, 300, 380], 300, [*ROWS[:2], ["\n".join(wrap_text(label, 42)), "5", "6"]])
    pdf.draw_cells([76, 300, 380], 336 + 12.5 * len(wrap_text(label, 42)), ROWS[2:])
    assert pdf.extract_text() == format_table(*ROWS[:2], [label, "5", "6"], *ROWS[2:])


def test_wrapped_numeric_cell_is_one_cell():
    pdf = PdfBuilder()
    rows = [["Region", "Sown", "Reaped"], *([f"Far\nfield {row}", f"0.4{row}\n(0.0{row})", "12"] for row in range(4))]
    pdf.draw_cells(COLUMN_XS, 300, rows, step=25)
    assert pdf.extract_text() == format_table(*([text.replace("\n", " ") for text in row] for row in rows))
