"""Writes LaTeX documents that have tables among formulas, algorithms, listings and lists."""

import re

from training.layout.tables.content import CellContent, TableContent, generate_table
from training.layout.tables.html_tables import ColorAssigner
from training.layout.tables.text import TextSampler

FONT_PACKAGES = ["lmodern", "lmodern", "mathptmx", "mathpazo", "newtxtext,newtxmath", "charter", "libertine", "kpfonts"]
FONT_PACKAGES += ["fourier", "bookman", "tgheros"]
_PREAMBLE = r"""\usepackage[T1]{fontenc}\usepackage{amsmath,booktabs,multirow,array,graphicx,adjustbox,pifont,listings}
\usepackage[table]{xcolor}\sloppy\raggedbottom"""
_ESCAPES = {"%": r"\%", "_": r"\_", "±": r"$\pm$", "×": r"$\times$", "↑": r"$\uparrow$", "↓": r"$\downarrow$"}
_ESCAPES |= {"✓": r"\ding{51}", "[": "{[}", "*": "{*}", "•": r"\textbullet{}", "€": r"\texteuro{}"}


def escape_latex(text: str) -> str:
    """Escape the parts of `text` that are outside `$…$`."""
    parts = text.split("$")
    parts[::2] = [
        re.sub(r"\^\{", r"\\textsuperscript{", part).translate(str.maketrans(_ESCAPES)) for part in parts[::2]
    ]
    return "$".join(parts)


class LatexTableWriter:
    """Holds one random style."""

    def __init__(self, table: TableContent, sampler: TextSampler, assign_color: ColorAssigner) -> None:
        self.table, self.sampler, self.assign_color = table, sampler, assign_color
        sample_boolean, choice = sampler.sample_boolean, sampler.choice
        self.borders = choice(["booktabs"] * 6 + ["hline"] * 3 + ["grid", "grid", "rows", "header", "none"])
        count = len(table.column_kinds)
        options = [set(), set(), set(), {1}, table.group_columns or {1}, set(range(1, count)), set(range(count + 1))]
        self.bars = options[-1] if self.borders == "grid" else choice(options[: 5 if self.borders == "booktabs" else 7])
        self.is_header_bold, self.has_partial_rules, self.is_shaded = (
            sample_boolean(0.5),
            sample_boolean(0.7),
            sample_boolean(0.15),
        )
        self.is_label_rotated, self.stack_position = sample_boolean(0.12), choice("cccbt")

    def write_table(self, width_ems: float) -> str:
        table, choice = self.table, self.sampler.choice
        number_alignment, text_alignment = choice("ccccrrl"), choice("llc")
        prose_count = max(table.column_kinds.count("prose"), 1)
        prose_width = max(7, (width_ems - 7 * (len(table.column_kinds) - prose_count)) / prose_count - 2)
        paragraph = choice(["", r">{\raggedright\arraybackslash}"]) + f"{choice('ppm')}{{{prose_width:.1f}em}}"
        specification = "".join(
            "|" * (column in self.bars) + {"number": number_alignment, "prose": paragraph}.get(kind, text_alignment)
            for column, kind in enumerate(table.column_kinds)
        ) + "|" * (len(table.column_kinds) in self.bars)
        top, bottom = {"booktabs": (r"\toprule", r"\bottomrule"), "none": ("", ""), "header": ("", "")}.get(
            self.borders, (choice([r"\hline"] * 3 + [r"\hline\hline"]),) * 2
        )
        rows = "\n".join(self._write_rule(row) + self._write_row(row) + r"\\" for row in range(table.row_count))
        spacing = rf"\setlength\tabcolsep{{{choice([2, 3, 4, 6, 6, 6, 6, 10])}pt}}"
        spacing += rf"\renewcommand\arraystretch{{{choice([1, 1, 1, 1, 0.9, 1.15, 1.3, 1.6])}}}"
        tabular = rf"\begin{{tabular}}{{{specification}}}{top} {rows}{bottom}\end{{tabular}}"
        size = choice(["", "", r"\small", r"\footnotesize"])
        return rf"{{{size}{spacing}\adjustbox{{max width=\linewidth,max totalheight=.8\textheight}}{{{tabular}}}}}"

    def _write_rule(self, row: int) -> str:
        """Write the rule above `row`."""
        table, is_booktabs = self.table, self.borders == "booktabs"
        if row == 0 or self.borders == "none":
            return ""
        if self.borders in ("grid", "rows"):
            spanned = {cell.column for cell in table.cells if cell.row < row < cell.row + cell.row_span}
            columns = [column + 1 for column in range(len(table.column_kinds)) if column not in spanned]
            return "".join(rf"\cline{{{column}-{column}}}" for column in columns) if spanned else r"\hline "
        if row < table.header_row_count:
            command = r"\cmidrule(lr)" if is_booktabs else r"\cline"
            return "".join(
                f"{command}{{{cell.column + 1}-{cell.column + cell.column_span}}}"
                for cell in table.cells
                if cell.row == row - 1 and cell.column_span > 1 and self.has_partial_rules
            )
        follows_section = any(cell.role == "section" and cell.row == row - 1 for cell in table.cells)
        is_ruled = row in table.group_rows or (follows_section and self.has_partial_rules)
        is_ruled |= row == table.row_count - 1 and self.sampler.sample_boolean(0.15)
        return (r"\midrule " if is_booktabs else r"\hline ") * is_ruled

    def _write_row(self, row: int) -> str:
        cells = {cell.column: cell for cell in self.table.cells if cell.row == row}
        parts, column = [], 0
        while column < len(self.table.column_kinds):
            parts.append(self._write_cell(cells[column]) if column in cells else "")
            column += cells[column].column_span if column in cells else 1
        is_shaded = self.is_shaded and row >= self.table.header_row_count and self.sampler.sample_boolean(0.3)
        return r"\rowcolor{gray!20}" * is_shaded + " & ".join(parts)

    def _write_cell(self, cell: CellContent) -> str:
        kind, text = self.table.column_kinds[cell.column], escape_latex(cell.text)
        if "\n" in text and kind == "prose" and cell.column_span == cell.row_span == 1:
            text = text.replace("\n", r"\newline ")
        elif "\n" in text:
            lines = text.replace("\n", r"\\")
            text = rf"\begin{{tabular}}[{self.stack_position}]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"
        if self.is_header_bold if cell.role in ("header", "section") else self.sampler.sample_boolean(0.05):
            text = rf"\textbf{{{text}}}"
        elif kind == "code" and cell.role != "header":
            text = rf"\texttt{{{text}}}"
        color = " ".join(f"{channel / 255:.4f}" for channel in bytes.fromhex(self.assign_color(self.table, cell)))
        text = rf"\leavevmode\pdfliteral direct{{{color} rg}}{'~~' * cell.indent}{text}\pdfliteral direct{{0 g}}"
        if cell.row_span > 1:
            if self.is_label_rotated and cell.role != "header" and len(cell.text) < 2.5 * cell.row_span:
                text = rf"\rotatebox[origin=c]{{90}}{{{text}}}"
            text = rf"\multirow{{{cell.row_span}}}{{*}}{{{text}}}"
        if cell.column_span > 1:
            alignment = "l" if cell.role == "section" and self.stack_position != "c" else "c"
            left, right = cell.column == 0 and 0 in self.bars, cell.column + cell.column_span in self.bars
            text = rf"\multicolumn{{{cell.column_span}}}{{{'|' * left}{alignment}{'|' * right}}}{{{text}}}"
        return text


class LatexPageWriter:
    def __init__(self, sampler: TextSampler, assign_color: ColorAssigner) -> None:
        self.sampler, self.assign_color = sampler, assign_color

    def write_document(self, block_count: int) -> str:
        choice = self.sampler.choice
        size, column_count, margin = choice([10, 10, 11, 12]), choice([1, 2]), choice([45, 60, 72, 90])
        width_ems = (612 - 2 * margin) / size / column_count
        writers = [self._write_table] * 10 + [self._write_prose] * 7 + [self._write_formula] * 3
        writers += [self._write_list, self._write_algorithm, self._write_listing, self._write_contents]
        writers += [self._write_pair] * (column_count == 1)
        body = "\n\n".join(choice(writers)(width_ems) for _ in range(block_count))
        return (
            rf"\documentclass[{size}pt,{'twocolumn' if column_count == 2 else 'onecolumn'}]{{article}}{_PREAMBLE}"
            rf"\usepackage[margin={margin}pt]{{geometry}}\usepackage{{{choice(FONT_PACKAGES)}}}"
            rf"\setlength\columnsep{{{choice([10, 18, 24])}pt}}\begin{{document}}{body}\end{{document}}"
        )

    def _sample_phrase(self, min_count: int, max_count: int) -> str:
        return escape_latex(self.sampler.sample_phrase(min_count, max_count))

    def _write_prose(self, _: float) -> str:
        sampler = self.sampler
        heading = rf"\subsection{{{self._sample_phrase(1, 5)}}}" * sampler.sample_boolean(0.15)
        joint = f" ${sampler.sample_formula()}$ " if sampler.sample_boolean(0.4) else " "
        return heading + joint.join(escape_latex(sampler.sample_prose(4, 30)) for _ in range(sampler.randint(1, 3)))

    def _write_table(self, width_ems: float) -> str:
        sampler, choice = self.sampler, self.sampler.choice
        table = generate_table(
            sampler, choice(["numeric"] * 6 + ["mixed"] * 3 + ["prose"]), width_ems * choice([1, 1.4])
        )
        tabular = LatexTableWriter(table, sampler, self.assign_color).write_table(width_ems)
        caption = f"Table {sampler.randint(1, 9)}: {self._sample_phrase(2, 25)}."
        note = rf"{{\footnotesize {self._sample_phrase(3, 20)}}}"
        parts = choice([[tabular], [tabular], [caption, tabular], [tabular, caption], [caption, tabular, note]])
        content, gap = rf"\par\vspace{{{choice([2, 5, 10])}pt}}".join(parts), rf"\par\vspace{{{choice([5, 8, 14])}pt}}"
        return rf"{gap}\noindent\begin{{minipage}}{{\linewidth}}\centering {content}\end{{minipage}}{gap}"

    def _write_pair(self, width_ems: float) -> str:
        parts = [
            rf"\begin{{minipage}}{{.47\linewidth}}{self._write_table(width_ems / 2)}\end{{minipage}}" for _ in "ab"
        ]
        return r"\noindent" + r"\hfill".join(parts)

    def _write_formula(self, width_ems: float) -> str:
        sampler, formula = self.sampler, self.sampler.sample_formula
        kind, row_count = sampler.choice(["align", "pairs", "matrix", "cases", "single"]), sampler.randint(2, 5)
        if kind in ("align", "pairs"):
            kind = kind if width_ems > 30 else "align"
            rows = [
                "&".join(f"{formula(1)}&={formula(3)}" for _ in range(1 + (kind == "pairs"))) for _ in range(row_count)
            ]
            return r"\begin{align}" + r"\\".join(rows) + r"\end{align}"
        if kind == "matrix":
            sample = sampler.choice([lambda: str(sampler.randint(-2, 9)), lambda: formula(1)])
            column_count, name = sampler.randint(2, 5), sampler.choice(["pmatrix", "bmatrix", "vmatrix"])
            rows = ["&".join(sample() for _ in range(column_count)) for _ in range(row_count)]
            body = rf"\begin{{{name}}}" + r"\\".join(rows) + rf"\end{{{name}}}"
        elif kind == "cases":
            rows = [rf"{formula(2)} & \text{{if }} {formula(1)}>0" for _ in range(row_count)]
            body = r"\begin{cases}" + r"\\".join(rows) + r"\end{cases}"
        else:
            body = formula(6)
        return rf"\begin{{equation}}{formula(1)}={body}\end{{equation}}"

    def _write_list(self, _: float) -> str:
        name, length = self.sampler.choice(["itemize", "enumerate", "description"]), self.sampler.choice([5, 30])
        labels = [f"[{self._sample_phrase(1, 1).replace(']', '')}]" * (name == "description") for _ in range(6)]
        items = "".join(
            rf"\item{label} {self._sample_phrase(2, length)}" for label in labels[self.sampler.randint(0, 4) :]
        )
        return rf"\begin{{{name}}}{items}\end{{{name}}}"

    def _write_algorithm(self, _: float) -> str:
        sampler, lines = self.sampler, []
        for number in range(1, sampler.randint(5, 14)):
            statement = sampler.choice(
                [r"\textbf{for} $A$ \textbf{do}", r"$x\gets A$", r"\textbf{end}", r"\textbf{if} $A$"]
            )
            comment = rf"\hfill$\triangleright$ {self._sample_phrase(1, 3)}" * sampler.sample_boolean(0.3)
            lines.append(
                rf"\makebox[1.5em][r]{{\footnotesize {number}:}}\hspace{{{sampler.choice([0.6, 2, 3.5])}em}}"
                + statement.replace("A", sampler.sample_formula(2))
                + comment
            )
        rule, title = (
            r"\par\smallskip\hrule\smallskip\noindent ",
            rf"\textbf{{Algorithm 1}} {self._sample_phrase(1, 4)}",
        )
        return rule + title + rule + r"\\".join(lines) + rule

    def _write_listing(self, _: float) -> str:
        choice = self.sampler.choice
        options = f"numbers={choice(['left', 'none'])},frame={choice(['none', 'single', 'lines'])}"
        options += rf",basicstyle=\footnotesize{choice([r'\ttfamily', r'\ttfamily', ''])}"
        code = "\n".join(line[:40] for line in self.sampler.sample_code(self.sampler.randint(3, 12)))
        return f"\\begin{{lstlisting}}[{options}]\n{code}\n\\end{{lstlisting}}"

    def _write_contents(self, _: float) -> str:
        page, entries = self.sampler.randint(1, 90), []
        for index in range(self.sampler.randint(4, 14)):
            page += self.sampler.randint(0, 4)
            level, number = ("section", index) if self.sampler.sample_boolean(0.3) else ("subsection", f"2.{index}")
            entries.append(
                rf"\csname l@{level}\endcsname{{\numberline{{{number}}}{self._sample_phrase(1, 5)}}}{{{page}}}"
            )
        return "\n".join(entries)


class ManualPageWriter(LatexPageWriter):
    """Writes a software manual, whose definition lists have terms beside paragraphs with a hanging indent."""

    def write_document(self, block_count: int) -> str:
        choice = self.sampler.choice
        size, margin = choice([10, 11]), choice([72, 90])
        writers = [self._write_definitions] * 5 + [self._write_prose] * 3 + [self._write_listing, self._write_table]
        body = "\n\n".join(choice(writers)((612 - 2 * margin) / size) for _ in range(block_count))
        return (
            rf"\documentclass[{size}pt]{{article}}{_PREAMBLE}\usepackage[margin={margin}pt]{{geometry}}"
            rf"\usepackage{{{choice(FONT_PACKAGES[:4])}}}\setlength\parskip{{{choice([0, 3, 6])}pt}}"
            rf"\begin{{document}}{body}\end{{document}}"
        )

    def _write_definitions(self, _: float) -> str:
        sampler, choice = self.sampler, self.sampler.choice
        indent, font = choice([3, 5.3, 5.3, 7]), choice([r"\ttfamily", r"\ttfamily", r"\bfseries", r"\itshape"])
        items = []
        for _ in range(sampler.randint(2, 7)):
            term = re.sub(r"\W", "-", sampler.sample_identifier())[: choice([2, 4, 8, 8, 20])]
            line_break = r"\mbox{}\\" * (len(term) > 1.7 * indent)
            paragraphs = [
                escape_latex(sampler.sample_prose(*choice([(6, 30), (25, 70)]))) for _ in range(choice([1, 1, 2, 3]))
            ]
            items.append(rf"\item[{{{font} {escape_latex(term)}}}\hfill]{line_break} " + "\n\n".join(paragraphs))
        lengths = rf"\leftmargin={indent}em\labelwidth={indent}em\labelsep=0pt\itemsep={choice([0, 2, 4])}pt"
        return rf"\begin{{list}}{{}}{{{lengths}}}{''.join(items)}\end{{list}}"
