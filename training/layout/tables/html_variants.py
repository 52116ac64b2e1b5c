"""HTML documents in the manner of typists and word processors: plain tables with loose spacing, and loose grids."""

import re

from training.layout.tables.content import CellContent, TableContent, generate_table
from training.layout.tables.html_pages import HtmlPageWriter
from training.layout.tables.html_tables import ColorAssigner, HtmlTableWriter, escape_html, write_typed_table
from training.layout.tables.text import MONTHS, TextSampler


class LooseTableWriter(HtmlTableWriter):
    def __init__(self, table: TableContent, sampler: TextSampler, assign_color: ColorAssigner) -> None:
        super().__init__(table, sampler, assign_color)
        sample_boolean, choice = sampler.sample_boolean, sampler.choice
        self.borders = choice(["none"] * 5 + ["grid"] * 5 + ["header", "booktabs", "rows", "groups"])
        self.is_header_bold, self.is_striped, self.is_header_shaded = sample_boolean(0.4), False, sample_boolean(0.15)
        self.number_alignment, self.text_alignment = choice(["left", "left", "right", "center"]), "left"
        self.header_alignment, self.position = choice(["", "", "center"]), choice(["top", "top", "top", "middle"])
        self.padding = f"{choice([0, 0.1, 0.2, 0.3, 0.5])}em {choice([0.5, 1, 2, 3])}em 0 0.4em"
        self.has_leaders, self.paragraph_gap = False, 0.0
        if self.borders == "grid":
            self.paragraph_gap = choice([0, 0.6, 1.1])
            if sample_boolean(0.3):
                self.header_alignment = self.text_alignment = "justify"
                self.padding, self.header_position = ".1em .4em", "top"

    def _write_cell(self, cell: CellContent) -> str:
        html = super()._write_cell(cell)
        if self.text_alignment == "justify":
            style = f"width:8em;word-spacing:{self.sampler.choice([0, 0, 0.7, 1.2, 2]) * cell.text[:1].isalpha()}em;"
            html = html.replace("text-align:left;", "text-align:justify;").replace("style='", f"style='{style}", 1)
        gap = f"<div style='height:{self.paragraph_gap}em'></div>"
        return html.replace("<br>", gap, self.sampler.choice([1, 9])) if self.paragraph_gap else html


class LoosePageWriter(HtmlPageWriter):
    def _write_table(self, width_ems: float) -> str:
        sampler, choice = self.sampler, self.sampler.choice
        kind = choice(["numeric"] * 3 + ["mixed", "mixed", "prose", "prose", "listing", "listing", "typed"])
        if kind == "listing":
            table = self._generate_listing()
        else:
            table = generate_table(sampler, "numeric" if kind == "typed" else kind, width_ems * choice([0.5, 0.7, 1]))
            self._vary_texts(table, is_typed=kind == "typed")
        if kind == "typed":
            return f"<div style='padding:.6em 0'>{write_typed_table(table, sampler, self.assign_color)}</div>"
        writer = LooseTableWriter(table, sampler, self.assign_color)
        title = f"{choice(['Table', 'Exhibit', 'Figure'])} {sampler.randint(1, 9)}. {self._sample_phrase(1, 12)}"
        note = choice(["Source: ", "Note: ", "NOTES: ", "* "]) + escape_html(sampler.sample_prose(2, choice([5, 30])))
        html = writer.write_table()
        if writer.borders == "grid" and sampler.sample_boolean(0.3):
            row = f"<tr><td colspan={len(table.column_kinds)} style='border:{writer.rule};padding:.3em'>"
            html = html.replace("<tr", f"{row}{title}</td></tr>" * sampler.sample_boolean(0.6) + "<tr", 1)
            return html.replace("</table>", f"{row}{note}</td></tr></table>")
        before, after = (
            f"<div style='margin:.7em 0'>{text * sampler.sample_boolean(0.4)}</div>" for text in (title, note)
        )
        return f"<div style='padding:.4em 0'>{before}{html}{after}</div>"

    def _vary_texts(self, table: TableContent, is_typed: bool) -> None:
        """Make some labels long, some headings wordy, and the numbers of some tables plain integers."""
        sampler = self.sampler
        has_integers, has_long_headings = sampler.sample_boolean(0.5 if is_typed else 0.35), sampler.sample_boolean(0.3)
        limit, has_numeric_labels = sampler.choice([99, 99, 2000]), sampler.sample_boolean(0.2)
        ascending_columns = {column for column in range(1, len(table.column_kinds)) if sampler.sample_boolean(0.3)}
        start, step = sampler.choice([0, 10, 50, 400]), sampler.choice([1, 1, 2, 5])
        for cell in table.cells:
            kind = table.column_kinds[cell.column]
            if cell.role == "header":
                if has_long_headings and cell.column_span == 1 and not is_typed:
                    cell.text = re.sub(" ", "\n", sampler.sample_phrase(2, 6), count=sampler.randint(1, 2))
            elif kind == "number" and has_integers:
                is_ascending = cell.column in ascending_columns and table.header_row_count
                cell.text = str(start + step * cell.row) if is_ascending else f"{sampler.randint(0, limit):,}"
            elif kind == "label" and cell.role == "value" and has_numeric_labels:
                cell.text = f"{sampler.random():.2f}"
            elif kind == "label" and not is_typed and sampler.sample_boolean(0.06):
                cell.text = sampler.sample_prose(8, 24)

    def _generate_listing(self) -> TableContent:
        """Return terms, dates or commands with one line of text each, and usually no header."""
        sampler = self.sampler
        weekday, month = sampler.choice(["Monday", "Thursday", "Saturday"]), sampler.choice(MONTHS)
        kind, sample_term = sampler.choice(
            [
                ("code", lambda: " ".join(sampler.sample_identifier() for _ in range(sampler.randint(1, 2)))),
                ("word", lambda: f"{weekday}, {sampler.randint(10, 31)} {month}"),
                ("word", sampler.sample_date),
                ("word", sampler.sample_acronym),
                ("word", lambda: f"{sampler.randint(7, 19)}:{sampler.choice(['00', '30'])}"),
                ("label", sampler.sample_phrase),
            ]
        )
        sample_text = sampler.choice([sampler.sample_prose, sampler.sample_words, sampler.sample_phrase])
        table = TableContent("prose", [kind, "prose"], row_count=sampler.randint(3, 12))
        for row in range(table.row_count):
            table.cells += [CellContent(sample_term(), row, 0), CellContent(sample_text(2, 8), row, 1)]
        return table
