"""Typesets random content with LaTeX, in the classes of several publishers."""

# ruff: noqa: E501
import random
import re
import unicodedata

from training.layout.documents.content import (
    MARGIN_COLOR,
    PICTURE_COLOR,
    ContentGenerator,
    Item,
    Part,
    sample_margin_row,
)
from training.layout.documents.texts import TextSource

_CLASSES = [
    "{article}",
    "[11pt]{article}",
    "[12pt]{article}",
    "[twocolumn]{article}",
    "[twocolumn,twoside]{article}",
    "{amsart}",
    "[12pt]{amsart}",
    "[conference]{IEEEtran}",
    "[journal]{IEEEtran}",
    "{llncs}",
    "{scrartcl}",
    "[parskip=half]{scrartcl}",
    "[5p]{elsarticle}",
    "[review]{elsarticle}",
    "[reprint,aps]{revtex4-2}",
    "[a5paper,article]{memoir}",
]
_FONTS = ["lmodern", "lmodern", "mathptmx", "mathptmx", "mathpazo", "charter", "libertine", "fourier", "newcent"]
_TEMPLATES = {
    "": "{%s}",
    "bold": r"\textbf{%s}",
    "italic": r"\emph{%s}",
    "mono": r"\texttt{%s}",
    "break": r"\newline%s",
}
_ESCAPES = {"\\": "/", "~": "-", "^": "", **{char: "\\" + char for char in "#$%&_{}"}, "[": "{[}", "]": "{]}"}
_PUNCTUATION = str.maketrans({"“": "``", "”": "''", "‘": "`", "’": "'", "–": "--", "—": "---", "©": "(c)"})
_HEADING_FONTS = [r"\scshape", r"\itshape", r"\bfseries", r"\large\scshape", r"\sffamily\bfseries", r"\large\sffamily"]
_EQUATIONS = [r"f(x)=\sum_{i=1}^n a_i x^i", r"E = mc^2 + \frac{a}{b}", r"\alpha \le \beta + \gamma,", r"P(A) = 1 - q."]


def generate_latex(source: TextSource) -> str:
    rng = source.rng
    document_class = rng.choice(_CLASSES)
    preamble = [
        rf"\documentclass{document_class}\usepackage[T1]{{fontenc}}\usepackage{{{rng.choice(_FONTS)},xcolor,etoolbox}}",
        # Only the output routine resets the colour, so that headers and footers get their own.
        rf"\makeatletter\AtBeginDocument{{\let\normalcolor\relax}}\pretocmd\@outputpage{{\def\normalcolor{{\color[HTML]{{{MARGIN_COLOR}}}}}}}{{}}{{}}\makeatother",
        rng.choice(["", "", "", r"\renewcommand\thefootnote{*}"]),
    ]
    if document_class.endswith("{article}"):
        preamble += _generate_article_style(source)
    preamble += rng.choices(
        ["", r"\sloppy", r"\AtBeginDocument{\raggedright\parindent1.5em}", r"\linespread{1.5}"], [6, 3, 1, 1]
    )
    parts = ContentGenerator(source).generate_parts(rng.randint(18, 36), rng.random() < 0.6)
    run_in_level = 1 if "amsart" in document_class else 2
    start = rf"\begin{{document}}\setcounter{{page}}{{{rng.choice([1, 1, rng.randint(2, 900)])}}}"
    return "\n".join(
        [*preamble, start, *(_render_part(part, source, run_in_level) for part in parts), r"\end{document}"]
    )


def _generate_article_style(source: TextSource) -> list[str]:
    rng = source.rng
    lines = [
        rng.choice(["", rf"\usepackage[margin={rng.randint(55, 90)}pt]{{geometry}}"]),
        rng.choice(["", "", r"\usepackage{parskip}"]),
    ]
    if rng.random() < 0.6:
        lines.append(r"\usepackage{titlesec}")
        lines += [rf"\titleformat*{{\{name}}}{{{rng.choice(_HEADING_FONTS)}}}" for name in ("section", "subsection")]
    if rng.random() < 0.4:
        return [*lines, r"\pagestyle{headings}"]
    lines.append(
        rf"\usepackage{{fancyhdr}}\pagestyle{{fancy}}\fancyhf{{}}\renewcommand\headrulewidth{{{rng.choice([0, 0.4])}pt}}"
    )
    if rng.random() < 0.4:
        return [
            *lines,
            r"\fancyhead[L]{\parbox[b]{.48\textwidth}{\scriptsize\leftmark}}\fancyhead[R]{\parbox[b]{.48\textwidth}{\scriptsize\hfill\rightmark}}\fancyfoot[C]{\thepage}",
        ]
    numbered_edge, size = rng.choice(["head", "foot"]), rng.choice(["", r"\small", r"\footnotesize", r"\small\itshape"])
    for edge in ("head", "foot"):
        for side, text in zip("LCR", sample_margin_row(source, edge == numbered_edge), strict=True):
            text = _escape_text(text[:45]).replace(r"\#", r"\thepage{}")
            lines.append(rf"\fancy{edge}[{side}]{{{size} {text}}}")
    return lines


def _escape_text(text: str) -> str:
    text = unicodedata.normalize("NFKD", text.translate(_PUNCTUATION)).encode("ascii", "ignore").decode()
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).translate(str.maketrans(_ESCAPES))


def _render_runs(item: Item) -> str:
    return "".join(
        f"${text}$" if style == "math" else _TEMPLATES[style] % _escape_text(text) for style, text in item.runs
    )


def _render_item(item: Item, prefix: str = "") -> str:
    return rf"\color[HTML]{{{item.color}}}{prefix}{_render_runs(item)}"


def _render_environment(environment: str, body: str, arguments: str = "") -> str:
    return f"\\begin{{{environment}}}{arguments}\n{body}\n\\end{{{environment}}}\n"


def _render_part(part: Part, source: TextSource, run_in_level: int) -> str:
    rng, items, first = source.rng, part.items, part.items[0]
    color = rf"\color[HTML]{{{first.color}}}"
    match part.kind:
        case "title":
            return _render_environment(
                "center", _render_item(first, rng.choice([r"\LARGE ", r"\Large\bfseries ", r"\large\bfseries "]))
            )
        case "heading":
            is_run_in = first.level >= run_in_level  # it is then part of the paragraph, so it gets no label
            return rf"{r'\color{black}' if is_run_in else color}\{'sub' * first.level}section{{{_escape_text(first.text)}}}"
        case "paragraph" | "emphasis" | "aside" | "shaped":
            return rf"\leavevmode{_render_item(first)}" + "\n"
        case "footnoted":
            return (
                rf"\leavevmode{_render_item(first)}{{\color[HTML]{{{items[1].color}}}\footnote{{{_render_runs(items[1])}}}}}"
                + "\n"
            )
        case "equation":
            return rf"\leavevmode{_render_item(first)}\color{{black}}" + _render_environment(
                "equation", rng.choice(_EQUATIONS)
            )
        case "quote":
            return _render_environment("quote", _render_item(first))
        case "bullets" | "numbers":
            return _render_list(part)
        case "references":
            entries = [
                rf"\color[HTML]{{{item.color}}}\item[{{[{index}]}}]{_render_runs(item)}"
                for index, item in enumerate(items, 8)
            ]
            return _render_environment(
                "list",
                "\n".join(entries),
                rf"{{}}{{\small\leftmargin2em\labelwidth1.6em\parsep0pt\itemsep{rng.choice([0, 4])}pt}}",
            )
        case "code":
            font = rng.choice([r"\ttfamily", r"\ttfamily\small", r"\sffamily\small", r"\footnotesize"])
            lines = [
                rf"\hspace*{{{(len(item.text) - len(item.text.lstrip())) / 2}em}}{_render_item(item)}" for item in items
            ]
            return _render_environment("flushleft", font + "\\\\\n".join(lines))
        case "pseudocode":
            label = rng.choice(["", r"{\footnotesize %d:}\ "])
            lines = [
                _render_item(item, label.replace("%d", str(index)) + r"\quad " * item.level)
                for index, item in enumerate(items, 1)
            ]
            return _render_environment("flushleft", "\\\\\n".join(lines))
        case "contents":
            return _render_environment(
                "flushleft",
                "\\\\\n".join(rf"{_render_item(item)}\dotfill {3 * index}" for index, item in enumerate(items, 1)),
            )
        case "chart" | "diagram" | "photo" | "table":
            body = _render_table(part) if part.rows else _draw_plot(rng, source)
            caption = rf"\par\medskip\parbox{{\linewidth}}{{{rng.choice(['', r'\centering'])}\small{_render_item(first)}}}\par\medskip"
            return _render_environment(
                "figure",
                r"\centering" + (caption + body if part.has_title else body + caption),
                f"[{rng.choice(['t', 'tb', 'ht'])}]",
            )
    environment = {"verse": "verse", "centered": "center"}.get(part.kind, "flushleft")
    return _render_environment(environment, "\\\\\n".join(rf"\leavevmode{_render_item(item)}" for item in items))


def _render_list(part: Part) -> str:
    name, latex, depth = "itemize" if part.kind == "bullets" else "enumerate", "", 0
    for item in part.items:
        latex += rf"\begin{{{name}}}" * (item.level + 1 - depth) + rf"\end{{{name}}}" * (depth - item.level - 1)
        latex += _render_item(item, r"\item ") + "\n"
        depth = item.level + 1
    return latex + rf"\end{{{name}}}" * depth + "\n"


def _render_table(part: Part) -> str:
    rows = [
        " & ".join(_render_item(cell, "" if index else r"\bfseries ") for cell in row)
        for index, row in enumerate(part.rows)
    ]
    return _render_environment(
        "tabular", r"\footnotesize " + r"\\".join(rows) + r"\\\hline", f"{{{'l' * len(part.rows[0])}}}\\hline"
    )


def _draw_plot(rng: random.Random, source: TextSource) -> str:
    ticks = "".join(
        rf"\put({20 + 35 * step},10){{{step * 10}}}\put(0,{20 + 18 * step}){{0.{2 * step}}}" for step in range(5)
    )
    labels = rf"\put(70,0){{{_escape_text(source.sample_phrase(1, 3))}}}\put(110,85){{{_escape_text(source.sample_phrase(1, 2))}}}"
    curve = rf"\put(20,20){{\framebox(150,80){{}}}}\put(20,20){{\pdfliteral{{0 0 m 40 {rng.randint(30, 80)} 90 10 150 75 c S}}}}"
    return _render_environment(
        "picture", rf"\scriptsize\color[HTML]{{{PICTURE_COLOR}}}{ticks}{labels}{curve}", "(180,105)"
    )
