"""Writes tables as HTML, in random styles. The text colour of a cell is its label."""

import html
import re
from collections.abc import Callable
from itertools import accumulate

from training.layout.tables.content import CellContent, TableContent
from training.layout.tables.text import TextSampler

ColorAssigner = Callable[[TableContent, CellContent], str]
_SHADES = ["#cceeff", "#eeeeee", "#dde5f0", "#f5e9d0", "#d9d9d9"]


def escape_html(text: str) -> str:
    return re.sub(r"\^\{(.*?)\}", r"<sup>\1</sup>", html.escape(text)).replace("\n", "<br>")


def write_typed_table(table: TableContent, sampler: TextSampler, assign_color: ColorAssigner) -> str:
    """Write `table` as a typewriter would: padded with spaces or dots, and ruled with dashes."""
    texts = [re.sub(r"[\^{}]", "", cell.text).replace("\n", " ")[:24] for cell in table.cells]
    widths, gap = [1] * len(table.column_kinds), sampler.choice([1, 2, 2, 3, 5])
    for cell, text in zip(table.cells, texts, strict=True):
        widths[cell.column] = max(widths[cell.column], len(text) * (cell.column_span == 1))
    starts = list(accumulate([width + gap for width in widths], initial=0))
    rule, filler = sampler.choice(["-", "-", "=", ""]) * starts[-1], sampler.choice("   .")
    lines, lengths = [""] * table.row_count, [0] * table.row_count
    for cell, text in zip(table.cells, texts, strict=True):
        padding_width = starts[cell.column + cell.column_span] - starts[cell.column] - gap - len(text)
        indent = (
            padding_width // 2
            if cell.column_span > 1
            else padding_width * (table.column_kinds[cell.column] == "number")
        )
        padding = max(starts[cell.column] + indent - lengths[cell.row], bool(cell.column))
        is_dotted = cell.column == 1 and cell.role != "header" and padding > 7
        lines[cell.row] += f" {filler * (padding - 2)} " if is_dotted else " " * padding
        lines[cell.row] += f"<span style='color:#{assign_color(table, cell)}'>{html.escape(text)}</span>"
        lengths[cell.row] += padding + len(text)
    if rule:
        lines.insert(table.header_row_count, rule)
    text = "\n".join([rule, *lines, rule] if sampler.sample_boolean(0.6) else lines)
    return f"<pre style='white-space:pre;font-size:{min(88, 9000 // starts[-1])}%'>{text}</pre>"


class HtmlTableWriter:
    """Holds one random style."""

    def __init__(self, table: TableContent, sampler: TextSampler, assign_color: ColorAssigner) -> None:
        self.table, self.sampler, self.assign_color = table, sampler, assign_color
        sample_boolean, choice = sampler.sample_boolean, sampler.choice
        self.is_financial = table.kind == "financial"
        borders = ["grid"] * 5 + [
            "rows",
            "rows",
            "booktabs",
            "booktabs",
            "columns",
            "none",
            "header",
            "frame",
            "tiles",
            "groups",
        ]
        self.borders = choice(["accounting"] * 8 + borders[4:] if self.is_financial else borders)
        self.shade, self.rule = choice(_SHADES), f"{choice([0.5, 0.75, 1, 1.5])}pt solid #333"
        self.is_striped, self.is_header_shaded = (
            sample_boolean(0.55 if self.is_financial else 0.15),
            sample_boolean(0.3),
        )
        self.is_header_bold, self.is_label_bold, self.is_section_bold = (
            sample_boolean(0.7),
            sample_boolean(0.12),
            sample_boolean(0.6),
        )
        self.number_alignment = "right" if self.is_financial else choice(["right", "right", "center", "center", "left"])
        self.text_alignment = choice(["left"] * 6 + ["center", "center", "justify"])
        self.header_alignment = choice(["center"] * 4 + ["", "", "", "justify"])
        self.span_alignment = choice(["center"] * 7 + ["left"])
        self.section_alignment = choice(["left"] * 3 + ["center"])
        self.header_position = (
            "bottom" if self.is_financial else choice(["bottom", "bottom", "middle", "middle", "top"])
        )
        self.position = choice(["bottom"] * 4 + ["top"] if self.is_financial else ["top", "top", "middle"])
        if table.kind == "numeric" and sample_boolean(0.3):
            self.position = "bottom"
        self.padding = f"{choice([0, 0.05, 0.1, 0.15, 0.25, 0.4, 0.7])}em {choice([0.25, 0.4, 0.5, 0.5, 0.8, 1.2])}em"
        self.has_affix_cells, self.currency = (
            self.is_financial and sample_boolean(0.75) and table.column_kinds[0] != "key",
            choice(["$"] * 6 + ["€", "£", ""]),
        )
        self.has_leaders = table.kind in ("financial", "numeric") and self.borders != "grid" and sample_boolean(0.12)
        self.hanging_indent, self.group_gap = choice([0, 0, 1]), choice([0, 0, 0.8])
        self.has_all_currency_signs, self.header_scale = sample_boolean(0.15), choice([100, 100, 100, 85])

    def write_table(self) -> str:
        table, choice = self.table, self.sampler.choice
        starts = {(cell.row, cell.column): cell for cell in table.cells}
        covered = {
            (cell.row + row, cell.column + column)
            for cell in table.cells
            for row in range(cell.row_span)
            for column in range(cell.column_span)
        }
        rows = []
        for row in range(table.row_count):
            cells = [
                self._write_cell(starts.get((row, column)) or CellContent("", row, column))
                for column in range(len(table.column_kinds))
                if (row, column) in starts or (row, column) not in covered
            ]
            rows.append(f"<tr style='break-inside:avoid'>{''.join(cells)}</tr>")
        style = f"font-size:{choice([100, 100, 90, 80])}%;line-height:{choice([1.1, 1.15, 1.2, 1.35])};"
        style += choice(["width:100%;"] * (6 if self.is_financial else 2) + ["width:80%;", "", ""])
        style += "border-spacing:2px;" if self.borders == "tiles" else "border-collapse:collapse;"
        style += f"border:{self.rule};" * (self.borders in ("frame", "columns")) + choice(["margin:0 auto;", ""])
        return f"<table style='{style}'>{''.join(rows)}</table>"

    def _list_borders(self, cell: CellContent) -> list[str]:
        table, end = self.table, cell.row + cell.row_span
        is_header, ends_header = cell.row < table.header_row_count, end == table.header_row_count
        if self.borders == "grid":
            return ["top", "bottom", "left", "right"]
        if self.borders == "groups":
            return (
                ["left", "right"]
                + ["top"] * (is_header or cell.row in table.group_rows)
                + ["bottom"] * (end == table.row_count)
            )
        if self.borders == "accounting":
            is_total = cell.role == "total"
            return ["top"] * is_total + ["bottom"] * (cell.role == "header" or is_total) if cell.column else []
        if self.borders in ("none", "tiles"):
            return []
        is_outer = self.borders != "header"
        has_bottom = ends_header or (is_header and cell.column_span > 1) or (is_outer and end == table.row_count)
        has_top = is_outer and (cell.row == 0 or (cell.row in table.group_rows and not self.group_gap))
        sides = ["bottom"] * (has_bottom or self.borders == "rows") + ["top"] * has_top
        return sides + ["left"] * (self.borders == "columns")

    def _write_cell(self, cell: CellContent) -> str:
        table, kind = self.table, self.table.column_kinds[cell.column]
        is_header = cell.row < table.header_row_count
        alignment = self.number_alignment if kind == "number" else self.text_alignment if cell.column else "left"
        if is_header and cell.column:
            alignment = self.span_alignment if cell.column_span > 1 else self.header_alignment or alignment
        elif cell.role == "section" and cell.column_span > 1:
            alignment = self.section_alignment
        is_bold = {"header": self.is_header_bold, "section": self.is_section_bold, "total": self.is_section_bold}.get(
            cell.role, self.is_label_bold and not cell.column
        )
        is_highlighted = self.is_header_shaded and (is_header or (cell.role == "section" and cell.column_span > 1))
        is_shaded = is_highlighted or self.borders == "tiles" or (self.is_striped and cell.row % 2 and not is_header)
        style = f"color:#{self.assign_color(table, cell)};padding:{self.padding};text-align:{alignment};"
        style += f"vertical-align:{self.header_position if is_header else self.position};"
        style += "".join(f"border-{side}:{self.rule};" for side in self._list_borders(cell))
        style += "font-weight:bold;" * is_bold + f"background:{self.shade};" * bool(is_shaded)
        style += f"font-size:{self.header_scale}%;" * is_header
        style += "font-family:monospace;" * (kind == "code" and not is_header)
        style += "white-space:nowrap;" * (kind in ("number", "code") and not is_header)
        if self.group_gap and cell.row in table.group_rows:
            style += f"padding-top:{self.group_gap}em;"
        style += "width:1em;padding-right:.4em;" * (kind == "key")
        text = escape_html(cell.text)
        if is_header and alignment == "justify":
            text = text.replace("<br>", " ")
        if cell.column == (table.column_kinds[0] == "key") and kind == "label" and not is_header:
            leader = " class=leader" * (self.has_leaders and cell.role != "section" and bool(text))
            margin = f"margin-left:{cell.indent + self.hanging_indent}em;text-indent:-{self.hanging_indent}em"
            text = f"<div{leader} style='{margin}'>{text}</div>"
        column_span = cell.column_span
        if self.is_financial and kind == "number" and cell.column_span == 1 and not is_header and cell.text:
            return self._write_amount(cell, style)
        if self.has_affix_cells:
            column_span = 4 * column_span - (1 if cell.column else 3)
        spacer = self._write_spacer(style) * (self.has_affix_cells and cell.column > 0)
        spacer = spacer.replace("<td", f"<td rowspan={cell.row_span}")
        return f"{spacer}<td rowspan={cell.row_span} colspan={column_span} style='{style}'>{text}</td>"

    def _write_spacer(self, style: str) -> str:
        return f"<td style='{style}padding:0 .25em;width:0;{'border:none' * (self.borders == 'accounting')}'></td>"

    def _write_amount(self, cell: CellContent, style: str) -> str:
        """Write the currency sign, the number and its suffix, in three cells as filings have them, or in one."""
        has_unit = cell.role == "total" or cell.row <= self.table.header_row_count + 1 or self.has_all_currency_signs
        sign = self.currency * (has_unit and "%" not in cell.text)
        text = cell.text if has_unit else cell.text.rstrip("%")
        if not self.has_affix_cells:
            return f"<td style='{style}'>{sign}{'&nbsp;' * (cell.column % 2 * 3) * bool(sign)}{text}</td>"
        number = text.rstrip(")%")
        suffix = text[len(number) :].replace("%", "&nbsp;%" if self.hanging_indent else "%")
        style += "border-left:none;border-right:none;"
        return (
            f"{self._write_spacer(style)}<td style='{style}width:0;padding-left:0;padding-right:0'>{sign}</td>"
            f"<td style='{style}padding-right:0'>{number}</td>"
            f"<td style='{style}width:0;padding-left:0;padding-right:0;text-align:left'>{suffix}</td>"
        )
