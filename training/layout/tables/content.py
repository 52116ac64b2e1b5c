"""Random tables, independent of the typesetter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import cycle, pairwise

from training.layout.tables.text import MONTHS, UNITS, TextSampler


@dataclass
class CellContent:
    text: str  # `^{…}` is raised, and a line feed is a forced break
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    role: str = "value"  # or header, label, section, total
    indent: int = 0


@dataclass
class TableContent:
    kind: str  # financial, numeric, mixed or prose
    column_kinds: list[str]  # label, number, word, code, prose, index, or key (a narrow index)
    header_row_count: int = 0
    row_count: int = 0
    cells: list[CellContent] = field(default_factory=list)
    group_rows: set[int] = field(default_factory=set)  # where a group of rows starts
    group_columns: set[int] = field(default_factory=set)


def generate_table(sampler: TextSampler, kind: str, width_ems: float) -> TableContent:
    """Return a table of `kind` that is likely to fit in `width_ems`."""
    max_count = max(2, int(width_ems / {"financial": 8, "numeric": 5, "mixed": 8, "prose": 11}[kind]))
    column_count = max(sampler.randint(2, max_count), sampler.randint(1, min(max_count, 5)))
    choices = {"mixed": ["number", "word", "word", "label", "code"], "prose": ["prose", "prose", "label", "word"]}
    kinds = ["label", *sampler.choices(choices.get(kind, ["number"]), k=column_count - 1)]
    if kind == "prose":
        kinds[-1] = "prose"
    if kind != "financial" and sampler.sample_boolean(0.3):
        kinds[0] = sampler.choice(["number", "word", "word", "code", "index"])
    if kind == "numeric" and column_count > 3 and sampler.sample_boolean(0.3):
        kinds[1] = sampler.choice(["word", "label"])
    if kinds[0] == "label" and sampler.sample_boolean(0.12):
        kinds.insert(0, "key")
    if kind == "numeric" and sampler.sample_boolean(0.1):
        kinds = ["index", *["number"] * column_count]
    table = TableContent(kind, kinds)
    if sampler.sample_boolean(0.91):
        _add_header(table, sampler)
    if kinds[0] == "key":
        table.cells = [cell for cell in table.cells if cell.column]
    _add_body(table, sampler, width_ems)
    table.cells = sorted((cell for cell in table.cells if cell.text), key=lambda cell: (cell.row, cell.column))
    return table


def _create_heading_sampler(table: TableContent, sampler: TextSampler) -> Callable[[int], str]:
    year, month = sampler.randint(1995, 2025), sampler.choice(MONTHS)
    break_rate = sampler.choice([0, 0, 0.5, 0.9])

    def sample_heading(_: int) -> str:
        text = sampler.sample_phrase(1, sampler.choice([1, 2, 2, 3, 5] if break_rate else [1, 1, 2]))
        text = (text.title() if year % 2 else text) + f" {sampler.choice(UNITS)}" * sampler.sample_boolean(0.2)
        return "".join("\n" if char == " " and sampler.sample_boolean(break_rate) else char for char in text)

    def sample_year(index: int) -> str:
        return str(year - index) if index < 2 or year % 3 else sample_heading(index)

    styles = {
        "financial": [sample_year, sample_year, lambda index: f"{month} 30,\n{year - index}"],
        "numeric": [
            sample_year,
            lambda _: sampler.sample_acronym(),
            lambda _: sampler.sample_symbol() + f" {sampler.choice(UNITS)}" * sampler.sample_boolean(0.3),
            lambda index: sampler.choice([sample_heading(index), sampler.sample_acronym()]),
            lambda index: f"{10 * index + 5} {sampler.sample_phrase(1, 1)}",
            lambda index: [f"({index + 1})", str(2**index), f"{10 * index}–{10 * index + 9}"][year % 3],
        ],
    }
    return sampler.choice([sample_heading] * (3 if table.kind == "numeric" else 2) + styles.get(table.kind, []))


def _add_header(table: TableContent, sampler: TextSampler) -> None:
    column_count = len(table.column_kinds)
    first = 2 if column_count > 4 and (table.column_kinds[1] != "number" or sampler.sample_boolean(0.1)) else 1
    value_count = column_count - first
    levels: list[list[int]] = []  # the column boundaries of each level of spanning headings
    is_regular = False
    if value_count > 1 and sampler.sample_boolean({"financial": 0.65, "numeric": 0.5}.get(table.kind, 0.12)):
        sizes = [size for size in (2, 3, 4, 5) if value_count % size == 0 and size < value_count]
        if is_regular := bool(sizes) and sampler.sample_boolean(0.75):
            levels.append(list(range(first, column_count + 1, sampler.choice(sizes))))
        else:
            cuts = sampler.sample(range(first + 1, column_count), sampler.randint(0, value_count // 2))
            levels.append([first, *sorted(cuts), column_count])
        if len(levels[0]) > 2 and sampler.sample_boolean(0.2):
            levels.insert(0, levels[0][::2] if len(levels[0]) % 2 else [first, column_count])
    depth, top_rows = len(levels), [0] * column_count
    sample_group = _create_heading_sampler(table, sampler)
    for row, boundaries in enumerate(levels):
        table.group_columns = set(boundaries[:-1])
        for index, (start, end) in enumerate(pairwise(boundaries)):
            if end - start > 1 or sampler.sample_boolean(0.2):
                text = sample_group(index) if sampler.sample_boolean(0.6) else sampler.sample_phrase(1, end - start + 1)
                if table.kind == "financial" and index + row == 0 and len(boundaries) == 2:
                    text = f"{sampler.sample_phrase(2, 3).title()} {sampler.choice(MONTHS)} 31,"
                table.cells.append(CellContent(text, row, start, 1, end - start, "header"))
                top_rows[start:end] = [row + 1] * (end - start)
    sample_heading = _create_heading_sampler(table, sampler)
    headings = [sample_heading(index) for index in range(value_count)]
    if is_regular:
        headings = headings[: levels[-1][1] - first] * value_count
    stubs = [sampler.sample_phrase(1, 2) for _ in range(first)]
    if sampler.sample_boolean(0.65 if table.kind == "financial" else 0.2):
        stubs[0] = sampler.choice(["", "", "", "(in millions)"])
    has_row_spans = sampler.sample_boolean(0.6)
    for column, text in enumerate((stubs + headings)[:column_count]):
        row = top_rows[column] if has_row_spans else depth
        table.cells.append(CellContent(text, row, column, depth + 1 - row, 1, "header"))
    table.header_row_count = table.row_count = depth + 1
    if value_count > 1 and table.kind == "financial" and sampler.sample_boolean(0.15):
        table.cells.append(CellContent(f"({sampler.sample_words(2, 4)})", depth + 1, first, 1, value_count, "header"))
        table.header_row_count = table.row_count = depth + 2


def _create_cell_sampler(kind: str, sampler: TextSampler, max_word_count: int) -> Callable[[], str]:
    if kind == "number":
        return sampler.create_number_sampler()
    if kind == "index":
        numbers, suffix = iter(range(sampler.choice([1, 1, 1990]), 3000)), sampler.choice(["", "", "."])
        return lambda: f"{next(numbers)}{suffix}"
    if kind == "key":
        keys = cycle(sampler.choice(["abcd", "abc", "abcdefgh", "ABCDEF", list(map(str, range(1, 40)))]))
        return lambda: next(keys)
    if kind == "code":
        return sampler.sample_identifier
    if kind == "prose":
        length, style = sampler.choice([6, 10, 16, 30]), sampler.random()
        if style < 0.12:
            return lambda: "\n".join(f"• {sampler.sample_phrase(2, 9)}" for _ in range(sampler.randint(1, 3)))
        if style < 0.2:
            sample_number = sampler.create_number_sampler()
            return lambda: "\n".join(
                f"{sampler.sample_phrase(1, 2)}{sampler.choice([' ', ': '])}{sample_number()}"
                for _ in range(sampler.randint(1, 4))
            )
        if style < 0.3:
            return lambda: "\n".join(sampler.sample_phrase(1, 5) for _ in range(sampler.randint(1, 3)))
        sample = sampler.choice([sampler.sample_prose, sampler.sample_phrase, sampler.sample_words])
        return lambda: sample(2, length)
    if kind == "label":
        return lambda: sampler.sample_phrase(1, sampler.choice([2, 3, max_word_count]))
    marks = sampler.choice([["Yes", "No"], ["✓", "×"], ["X", ""], [sampler.sample_words(1, 2) for _ in range(3)]])
    options = [lambda: sampler.choice(marks), sampler.sample_acronym, sampler.sample_symbol, sampler.sample_date]
    options += [lambda: sampler.sample_words(1, 2), lambda: f"{sampler.sample_acronym()} [{sampler.randint(1, 60)}]"]
    return sampler.choice(options + [lambda: f"${sampler.sample_formula(2)}$"] * sampler.has_math)


def _create_amount_sampler(sampler: TextSampler) -> Callable[[], str]:
    magnitude, decimal_count = sampler.choice([2, 3, 4, 5, 7]), sampler.choice([0, 0, 0, 1, 2])
    suffix = "%" * (magnitude == 2 and sampler.sample_boolean(0.7))

    def sample_amount() -> str:
        text = f"{10 ** (magnitude - 2 * sampler.random()):,.{decimal_count}f}"
        return (f"({text})" if sampler.sample_boolean(0.2) else text) + suffix

    return sample_amount


def _add_body(table: TableContent, sampler: TextSampler, width_ems: float) -> None:
    kinds, is_financial = table.column_kinds, table.kind == "financial"
    max_word_count = sampler.choice([3, 6, 12, 18] if is_financial else [2, 3, 4, 8]) if width_ems > 30 else 3
    samplers = [_create_cell_sampler(kind, sampler, max_word_count) for kind in kinds]
    label_column = int(kinds[0] == "key")
    if is_financial:
        samplers[label_column + 1 :] = [_create_amount_sampler(sampler) for _ in kinds[label_column + 1 :]]
    elif table.kind == "numeric" and sampler.sample_boolean(0.5):
        samplers = [samplers[-1] if kind == "number" else other for kind, other in zip(kinds, samplers, strict=True)]
    if kinds[0] == "label" and not is_financial and sampler.sample_boolean(0.1):
        samplers[0] = lambda: sampler.sample_phrase(2, 4).title()
    grouping = sampler.choice(["none"] * 5 + ["section"] * (5 if is_financial else 2) + ["rule"])
    if len(kinds) > 2 and not is_financial and sampler.sample_boolean(0.5 if kinds[1] != "number" else 0.08):
        grouping = sampler.choice(["span", "span", "blank"])
    if label_column:
        grouping = sampler.choice(["none", "section"])
    missing_rate, missing_mark = sampler.choice([0, 0, 0, 0.05, 0.15, 0.4]), sampler.choice(["", "", "—", "-", "n/a"])
    indent, colon, section_span = (
        sampler.sample_boolean(0.5),
        ":" * sampler.sample_boolean(0.4),
        sampler.choice([1, len(kinds)]),
    )
    has_errors = table.kind == "numeric" and grouping == "none" and sampler.sample_boolean(0.06)
    sizes = [1, 2, 2, 3, 3, 4, 5, 6, 7, 9, 12, 20][: 9 if table.kind == "prose" else 12]
    if grouping == "none":
        group_sizes = [sampler.choice(sizes) + (not table.header_row_count)]
    else:
        group_sizes = sampler.choices(sampler.choice([[1, 2, 3, 4, 6], [2], [3], [4]]), k=sampler.randint(2, 4))
    for group_index, size in enumerate(group_sizes):
        table.group_rows.add(table.row_count)
        if grouping == "section" and (group_index or sampler.sample_boolean(0.75)):
            text = sampler.sample_phrase(1, max_word_count if section_span == 1 else 5) + colon
            table.cells.append(
                CellContent(text, table.row_count, label_column, 1, max(section_span - label_column, 1), "section")
            )
            table.row_count += 1
        for index in range(size):
            is_total = size > 2 and index == size - 1 and sampler.sample_boolean(0.7 if is_financial else 0.1)
            for column, sample in enumerate(samplers):
                cell = CellContent(sample(), table.row_count, column, role="total" if is_total else "value")
                if column == label_column:
                    cell.indent = (indent and grouping == "section") + (is_total and indent)
                    cell.row_span = size if grouping == "span" else 1
                    if index and grouping in ("span", "blank"):
                        continue
                    if cell.row_span > 1 and sampler.sample_boolean(0.4) and "$" not in cell.text:
                        cell.text = cell.text.replace(" ", "\n", 1)
                    if kinds[column] == "label" and sampler.sample_boolean(0.08):
                        cell.text += sampler.choice([" (a)", " (1)", "^{1}", f" (n={size * 97})"])
                elif column and sampler.sample_boolean(missing_rate):
                    cell.text = missing_mark
                table.cells.append(cell)
            if index and grouping == "none" and len(kinds) > 4 and sampler.sample_boolean(0.015):
                del table.cells[2 - len(kinds) :]
                table.cells[-1].column_span = len(kinds) - 1
            table.row_count += 1
            if has_errors:
                errors = [f"({sampler.random():.3f})" for _ in kinds]
                table.cells += [CellContent(errors[column], table.row_count, column) for column in range(1, len(kinds))]
                table.row_count += 1
