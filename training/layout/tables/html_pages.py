"""Writes HTML documents that have tables among text that resembles tables."""

from training.layout.tables.content import generate_table
from training.layout.tables.html_tables import ColorAssigner, HtmlTableWriter, escape_html, write_typed_table
from training.layout.tables.text import TextSampler

FONTS = ["Liberation Serif", "Liberation Sans"] * 3 + ["Carlito", "Caladea", "DejaVu Sans", "Noto Sans", "Noto Serif"]
FONTS += ["Liberation Sans Narrow", "TeX Gyre Pagella", "TeX Gyre Schola", "TeX Gyre Adventor", "Liberation Mono"]
_STYLE = """body{margin:0} pre{margin:0;font-size:88%;white-space:pre-wrap} sup{line-height:0} section{break-after:page}
.leader{overflow:hidden} .leader:after{content:' DOTS';display:inline-block;width:0;white-space:nowrap;text-indent:0}
.row{display:flex;gap:1.5em;align-items:start} .row>*{flex:1;min-width:0}""".replace("DOTS", ". " * 70)
_CAPTION_LABELS = ["Table", "Table", "TABLE", "Exhibit", "Tabelle", "Tableau", "表", "Таблица", "Schedule"]


class HtmlPageWriter:
    def __init__(self, sampler: TextSampler, assign_color: ColorAssigner) -> None:
        self.sampler, self.assign_color = sampler, assign_color

    def write_document(self, section_count: int, is_right_to_left: bool) -> str:
        width, height = self.sampler.choice([(595, 842), (612, 792), (612, 792), (842, 595)])
        margin = self.sampler.choice([30, 50, 72])
        sections = [self._write_section(width - 2 * margin) for _ in range(section_count)]
        page = f"@page{{size:{width}pt {height}pt;margin:{margin}pt}}"
        direction = "rtl" if is_right_to_left else "ltr"
        return f"<!doctype html><style>{page}{_STYLE}</style><body dir={direction}>{''.join(sections)}"

    def _write_section(self, width: float) -> str:
        choice = self.sampler.choice
        size, column_count = choice([8, 9, 9, 10, 10, 11, 12]), choice([1] * 7 + [2, 2, 2 + (width > 600)])
        width_ems, gap = width / size / column_count - 1, choice([0.3, 0.6, 1, 1, 1.5, 2])
        style = (
            f'font:{size}pt/{choice([1.15, 1.2, 1.3, 1.5])} "{choice(FONTS)}";text-align:{choice(["start", "justify"])}'
        )
        style += f";columns:{column_count};column-gap:{choice([1.2, 2, 3])}em" * (column_count > 1)
        writers = [self._write_table] * 8 + [self._write_prose] * 4 + [self._write_pair] * (width_ems > 44)
        writers += [self._write_list, self._write_list, self._write_chart, self._write_chart, self._write_code]
        writers += [
            self._write_contents,
            self._write_columns,
            self._write_diagram,
            self._write_heading,
            self._write_form,
        ]
        blocks = [choice(writers)(width_ems) for _ in range(self.sampler.randint(3, 5) + 3 * (column_count > 1))]
        if self.sampler.sample_boolean(0.3):
            parts = "".join(f"<span>{self._sample_phrase(1, 4)}</span>" for _ in range(2))
            rule = choice(["", "border-bottom:1px solid"])
            style_text = f"display:flex;justify-content:space-between;column-span:all;{rule}"
            blocks.insert(0, f"<div style='{style_text}'>{parts}<span>{self.sampler.randint(1, 99)}</span></div>")
        body = "".join(f"<div style='margin-bottom:{gap}em'>{block}</div>" for block in blocks)
        return f"<section style='{style}'>{body}</section>"

    def _sample_phrase(self, min_count: int, max_count: int) -> str:
        return escape_html(self.sampler.sample_phrase(min_count, max_count))

    def _write_prose(self, _: float) -> str:
        frame = "border:1px solid;padding:.5em;background:#eee" * self.sampler.sample_boolean(0.07)
        return f"<div style='{frame}'>{escape_html(self.sampler.sample_prose(8, 80))}</div>"

    def _write_heading(self, _: float) -> str:
        number = f"<span style='display:inline-block;width:4em'>{self.sampler.randint(10, 99) / 10}</span>"
        style = self.sampler.choice(["", "font-size:125%", "border-bottom:1px solid", "background:#ddd"])
        prefix = number * self.sampler.sample_boolean(0.5)
        return f"<div style='font-weight:bold;{style}'>{prefix}{self._sample_phrase(1, 6)}</div>"

    def _write_table(self, width_ems: float) -> str:
        sampler, choice = self.sampler, self.sampler.choice
        kind = choice(["financial"] * 3 + ["numeric"] * 3 + ["mixed", "mixed", "prose", "prose"])
        content = generate_table(sampler, kind, width_ems)
        if kind in ("numeric", "mixed") and width_ems > 44 and sampler.sample_boolean(0.15):
            table = write_typed_table(content, sampler, self.assign_color)
        else:
            table = HtmlTableWriter(content, sampler, self.assign_color).write_table()
        label = f"{choice(_CAPTION_LABELS)} {sampler.randint(1, 20)}{choice(['. ', ': ', '&emsp;&emsp;', '<br>'])}"
        caption_style = f"margin:{choice([0.1, 0.4, 0.8])}em 0;text-align:{choice(['start', 'start', 'center'])}"
        caption_text = choice([label, label, ""]) + self._sample_phrase(2, choice([5, 20]))
        subtitle = f"<br>({self._sample_phrase(2, 5)})" * sampler.sample_boolean(0.2)
        caption = f"<div style='{caption_style};font-weight:{choice([400, 700])}'>{caption_text}{subtitle}</div>"
        marks = ["Source: ", "Note: ", "* ", "(1)&emsp;&emsp;", "<sup>a</sup> ", ""]
        notes = "<br>".join(choice(marks) + self._sample_phrase(2, choice([6, 30])) for _ in range(choice([1, 1, 3])))
        note = f"<div style='font-size:{choice([75, 85, 100])}%;margin-top:{choice([0.1, 0.5])}em'>{notes}</div>"
        introduction = f"<div style='margin-bottom:.5em'>{self._sample_phrase(6, 30)}:</div>"
        before, after = choice([caption, caption, introduction, ""]), choice([note, note, "", "", "", caption])
        frame = choice([""] * 14 + ["border:1px solid;padding:.4em", "border:solid;border-width:1px 0"])
        margin = "padding-top:1em" * (not before)
        return f"<div style='{frame};{margin}'>{before}{table}{after}</div>"

    def _write_pair(self, width_ems: float) -> str:
        """Write a table beside another table, a chart or prose."""
        writers = [self._write_table, self.sampler.choice([self._write_table, self._write_chart, self._write_prose])]
        self.sampler.shuffle(writers)
        parts = "".join(f"<div>{write(width_ems / 2 - 4)}</div>" for write in writers)
        return f"<div class=row style='gap:3em;{'border:1px solid' * self.sampler.sample_boolean(0.2)}'>{parts}</div>"

    def _write_list(self, _: float) -> str:
        sampler, choice = self.sampler, self.sampler.choice
        marker = choice(
            ["•", "•", "–", "o", "{0}.", "({0})", "{0}", "{1})", "({1})", "[{0}]", "3.{0}", "§ {0}", "☐", "Q{0}."]
        )
        width, gap, length = choice([1.8, 2.5, 4]), choice([0, 0.3, 0.8]), choice([4, 10, 25, 50])
        return "".join(
            f"<div style='display:flex;margin:{gap}em 0'><span style='flex:0 0 {width}em'>"
            f"{marker.format(index + 1, chr(97 + index))}</span><span>{self._sample_phrase(2, length)}</span></div>"
            for index in range(sampler.randint(2, 8))
        )

    def _write_form(self, _: float) -> str:
        """Write fields to fill in, signature blocks, or paragraphs with notes in the margin."""
        sampler, rows = self.sampler, []
        kind, count = sampler.choice(["fields", "boxes", "notes"]), sampler.randint(1, 2)
        for index in range(sampler.randint(2, 6)):
            if kind == "fields":
                blank = "<span style='flex:1;border-bottom:1px solid'></span>"
                cells = [f"<div style='display:flex'>{self._sample_phrase(1, 2)}:{blank}</div>" for _ in range(count)]
            elif kind == "boxes":
                cells = [f"<div style='flex:4'>{chr(97 + index)}) {self._sample_phrase(4, 16)}?</div>"]
                cells += [f"<div>☐ {option}</div>" for option in ("Yes", "No")]
            else:
                note = f"<div style='font-size:85%'>{self._sample_phrase(2, 9) * sampler.sample_boolean(0.5)}</div>"
                cells = [note, f"<div style='flex:4'>{escape_html(sampler.sample_prose(30, 70))}</div>"]
            rows.append(f"<div class=row style='margin:.7em 0'>{''.join(cells)}</div>")
        return "".join(rows)

    def _write_contents(self, _: float) -> str:
        sampler, page, entries = self.sampler, self.sampler.randint(1, 60), []
        leader, gap = "class=leader" * sampler.sample_boolean(0.6), sampler.choice([0, 0.2, 0.6])
        number_format = sampler.choice(["", "{0}.{1}", "{0}.{1}", "Item {1}.", "{1}", "Table {0}-{1}"])
        for index in range(sampler.randint(5, 20)):
            page += sampler.choice([0, 1, 1, 2, 5])
            is_chapter = sampler.sample_boolean(0.2)
            number = f"<span style='flex:0 0 5em'>{number_format.format(page // 9, index + 1)}</span>" * bool(
                number_format
            )
            entries.append(
                f"<div style='display:flex;align-items:end;margin:{gap}em 0;font-weight:{700 if is_chapter else 400};"
                f"padding-left:{0 if is_chapter else gap * 3}em'>{number}<div {leader} style='flex:1'>"
                f"{self._sample_phrase(1, 7)}</div><span style='width:2em;text-align:right'>{page}</span></div>"
            )
        return "".join(entries)

    def _write_code(self, _: float) -> str:
        lines = self.sampler.sample_code(self.sampler.randint(3, 14))
        if self.sampler.sample_boolean(0.4):
            lines = [f"{number:2}   {line}" for number, line in enumerate(lines, 1)]
        style = self.sampler.choice(["", "border:1px solid;padding:.4em", "background:#eee"])
        return f"<pre style='{style}'>{escape_html(chr(10).join(lines))}</pre>"

    def _write_columns(self, width_ems: float) -> str:
        """Write independent columns: authors, an index, bullets, or boxes of prose."""
        sampler, count = self.sampler, self.sampler.randint(2, 4 if width_ems > 40 else 2)
        kind, height, columns = sampler.choice(["authors", "index", "bullets", "prose"]), sampler.randint(3, 12), []
        for _ in range(count):
            if kind == "authors":
                lines = [self._sample_phrase(2, 2).title(), self._sample_phrase(2, 4), self._sample_phrase(1, 3)]
                columns.append(f"<center>{'<br>'.join(lines)}<br>{sampler.sample_identifier()}@example.org</center>")
            elif kind == "index":
                entries = [
                    f"{escape_html(sampler.sample_words(1, 2))}, {sampler.randint(1, 300)}" for _ in range(height)
                ]
                columns.append(f"<div>{'<br>'.join(entries)}</div>")
            elif kind == "bullets":
                columns.append(
                    f"<ul>{''.join(f'<li>{self._sample_phrase(1, 4)}' for _ in range(height // 2 + 1))}</ul>"
                )
            else:
                columns.append(f"<div><b>{self._sample_phrase(1, 3)}</b>{self._write_prose(width_ems)}</div>")
        return f"<div class=row>{''.join(columns)}</div>"

    def _write_diagram(self, width_ems: float) -> str:
        sampler, parts, radius = self.sampler, [], self.sampler.choice([0, 0, 8])
        slots = [(x, y) for x in range(0, int(width_ems) * 10 - 90, 110) for y in range(5, 150, 50)] or [(0, 5)]
        for x, y in sampler.sample(slots, len(slots) * 2 // 3):
            y += sampler.choice([0, 0, 7])
            parts.append(f"<rect x={x} y={y} width=85 height=26 rx={radius} fill=none stroke=black />")
            parts.append(f"<path d='M{x + 85} {y + 13}l20 {sampler.choice([0, 30])}l-4 -3v6z' stroke=black />")
            parts.append(f"<text x={x + 42} y={y + 16} text-anchor=middle>{self._sample_phrase(1, 1)}</text>")
        return f"<svg viewBox='0 0 {width_ems * 10} 160' font-size=9>{''.join(parts)}</svg>"

    def _write_chart(self, width_ems: float) -> str:
        sampler, parts = self.sampler, []
        width, height = min(width_ems * 10, sampler.randint(250, 480)), sampler.randint(100, 190)
        kind = sampler.choice(["line", "line", "bars", "stacks", "horizontal", "horizontal"])
        count, tick_count, step = (
            sampler.randint(3, 14 if kind != "horizontal" else 9),
            sampler.randint(4, 8),
            sampler.choice([0.2, 1, 5, 10, 500]),
        )
        suffix, has_values = sampler.choice(["", "", "%"]), sampler.sample_boolean(0.6)

        outline, min_fraction = sampler.choice(["", "", "stroke=black"]), sampler.choice([0.02, 0.3])

        def add_text(x: float, y: float, text: object, anchor: str = "middle") -> None:
            parts.append(f"<text x={x:.1f} y={y:.1f} text-anchor={anchor}>{text}</text>")

        def add_bar(x: float, y: float, bar_width: float, bar_height: float, index: int) -> None:
            color = ["#9bd", "#db8", "#aca"][index]
            parts.append(
                f"<rect x={x:.1f} y={y:.1f} width={bar_width:.1f} height={bar_height:.1f} fill='{color}' {outline} />"
            )

        if kind == "horizontal":
            series_count = sampler.randint(1, 3)
            for index in range(count):
                x, y = 110.0, 10 + index * height / count
                add_text(105, y + 8, self._sample_phrase(1, 3), "end")
                for series in range(series_count):
                    length = sampler.uniform(0.15, 1) * (width - 135) / series_count
                    add_bar(x, y, length, 0.7 * height / count, series)
                    add_text(x + (length / 2 if series_count > 1 else length + 12), y + 8, f"{length / 3:.0f}{suffix}")
                    x += length
        else:
            grid_width, has_right_axis = sampler.choice([3, width - 70]), sampler.sample_boolean(0.25)
            for tick in range(tick_count if kind == "line" or not has_values or sampler.sample_boolean(0.5) else 0):
                y = 10 + height - tick * height / (tick_count - 1)
                parts.append(f"<path d='M38 {y:.1f}h{grid_width}' stroke=gray stroke-width=.5 />")
                add_text(34, y + 3, f"{tick * step:g}{suffix}", "end")
                if has_right_axis:
                    add_text(width - 26, y + 3, tick * 20, "start")
            if sampler.sample_boolean(0.5):
                parts.append(f"<rect x=40 y=10 width={width - 70} height={height} fill=none stroke=black />")
            pitch, has_years, points = (width - 70) / count, sampler.sample_boolean(0.6), [[], []]
            for index in range(count):
                x, y = 40 + (index + 0.5) * pitch, 10.0 + height
                add_text(x, y + 12, 2001 + index if has_years else self._sample_phrase(1, 1)[:7])
                for series in range({"line": 2, "bars": 1, "stacks": 3}[kind]):
                    length = sampler.uniform(min_fraction, 1) * height / {"line": 2.2, "bars": 1.1, "stacks": 3}[kind]
                    y -= length
                    if kind == "line":
                        points[series].append(f"{x:.1f},{y:.1f}")
                    else:
                        add_bar(x - pitch / 3, y, pitch / 1.5, length, series)
                    if has_values:
                        add_text(x, y + (length / 2 + 3 if kind == "stacks" else -3), f"{length:.0f}{suffix}")
            parts += [f"<polyline points='{' '.join(line)}' fill=none stroke=navy />" for line in points if line]
        if sampler.sample_boolean(0.3):
            parts.append(f"<rect x=1 y=1 width={width - 2} height={height + 40} fill=none stroke=gray />")
        if sampler.sample_boolean(0.3):
            parts.append(f"<text transform='translate(10 {height})rotate(-90)'>{self._sample_phrase(1, 3)}</text>")
        for series in range(sampler.choice([0, 2, 3])):
            add_bar(40 + 70 * series, height + 30, 6, 6, series)
            add_text(50 + 70 * series, height + 36, self._sample_phrase(1, 1), "start")
        size = f"viewBox='0 0 {width} {height + 42}' style='width:{width / 10}em;direction:ltr'"
        caption = f"<div>Figure {count}. {self._sample_phrase(2, 12)}</div>" * sampler.sample_boolean(0.5)
        chart = f"<svg {size}><g font-size={sampler.choice([7, 8, 10])}>{''.join(parts)}</g></svg>"
        return sampler.choice([caption + chart, chart + caption])
