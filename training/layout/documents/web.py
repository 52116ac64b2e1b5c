"""Typesets random content as HTML with a random style sheet: reports, magazines, letters and slides."""

# ruff: noqa: E501
import json
import random
from html import escape

from training.layout.documents.content import MARGIN_COLOR, ContentGenerator, Item, Part, sample_margin_row
from training.layout.documents.drawings import draw_svg
from training.layout.documents.texts import TextSource

FONTS = [
    "Liberation Serif",
    "Liberation Sans",
    "Carlito",
    "Caladea",
    "DejaVu Serif",
    "DejaVu Sans",
    "Noto Serif",
    "Noto Sans",
    "FreeSerif",
    "FreeSans",
    "Liberation Sans Narrow",
    "Liberation Serif",
    "Liberation Sans",
    "Carlito",
]
_SHAPES = [
    *(
        "text-align:center",
        "text-align:center;text-wrap:balance",
        "text-align:end",
        "text-wrap:balance;text-align:start",
    ),
    *("padding-inline-start:3em;text-indent:-3em", "max-width:15em", "padding-inline-end:30%", "font-size:1.25em"),
]
_TAGS = {"": "span", "bold": "b", "italic": "i", "mono": "code", "math": "i", "break": "samp"}


def generate_html(source: TextSource) -> str:
    rng = source.rng
    genre = rng.choices(["report", "page", "slides"], [7, 2, 1])[0]
    column_count = rng.choice([1, 1, 1, 2, 2, 3]) if genre == "report" else 1
    content = ContentGenerator(source)
    if genre == "slides":
        body = "".join(_render_slide(content) for _ in range(rng.randint(3, 6)))
    else:
        parts = content.generate_parts(
            rng.randint(12, 26) if genre == "report" else rng.randint(3, 9), rng.random() < 0.6
        )
        body = "".join(_render_part(part, source, 520 // column_count) for part in parts)
        if genre == "page" and rng.random() < 0.5:
            letterhead = [content.create_item("text", source.sample_phrase(2, 4)) for _ in range(rng.randint(1, 4))]
            body = _render_part(Part(rng.choice(["lines", "centered"]), letterhead), source, 520) + body
    size = (
        rng.uniform(12, 17)
        if genre == "slides"
        else rng.choice([8.5, 9, 10, 10, 10.5, 11, 11, 12, 12]) - column_count // 2
    )
    style = _generate_page_style(source, genre, size) + _generate_text_style(rng, size, column_count)
    if content.has_chart_titles:
        style += f"figcaption{{font:700 {rng.choice([1, 1.1, 1.2, 1.3])}em/1.2 '{rng.choice(FONTS)}'}}figure{{text-align:start;margin:1.5em 0}}"
    direction = "rtl" if source.is_right_to_left else "ltr"
    return f'<!doctype html><html lang="{source.language}" dir="{direction}"><style>{style}</style><body>{body}'


def _generate_page_style(source: TextSource, genre: str, size: float) -> str:
    rng = source.rng
    paper = "720pt 540pt" if genre == "slides" else rng.choice(["A4", "A4", "letter", "letter", "480pt 700pt"])
    font = f"{rng.choice(['', '', 'italic', 'bold'])} {min(size, 12) * rng.choice([0.7, 0.8, 0.9, 1, 1]):.1f}pt '{rng.choice(FONTS)}'"
    numbered_edge, boxes = rng.choice(["top", "bottom", "bottom", ""]), ""
    for edge in ("top", "bottom"):
        texts = sample_margin_row(source, edge == numbered_edge) if edge == numbered_edge or rng.random() < 0.55 else []
        alignment = rng.choice(["middle", "middle", "bottom" if edge == "top" else "top"])
        for side, text in zip(("left", "center", "right"), texts, strict=False):
            if text:
                text += "\n" + source.sample_phrase(2, 6) if rng.random() < 0.08 and text != "#" else ""
                value = json.dumps(text, ensure_ascii=False).replace("\\n", "\\A ").replace("#", '" counter(page) "')
                boxes += f"@{edge}-{side}{{content:{value};color:#{MARGIN_COLOR};font:{font};white-space:pre;vertical-align:{alignment};padding:{rng.choice([9, 14])}pt 0}}"
    top, bottom, side = rng.randint(42, 100), rng.randint(42, 100), rng.randint(36, 90)
    first_number = rng.choice([1, 1, rng.randint(2, 60), rng.randint(60, 1500)])
    return f"@page{{size:{paper};margin:{top}pt {side}pt {bottom}pt;{boxes}}}@page:first{{counter-increment:page {first_number}}}"


def _generate_text_style(rng: random.Random, size: float, column_count: int) -> str:
    choose = rng.choice
    font = "Liberation Mono" if rng.random() < 0.04 else choose(FONTS)
    gap, indent = rng.choices([(0, 1), (1, 0), (1, 1), (0, 0)], [30, 55, 8, 7])[0]
    gap, indent = gap * choose([0.3, 0.5, 0.7, 1, 1.2, 1.5]), indent * choose([1, 1.5, 2, 3])
    line_height = choose([1.1, 1.15, 1.2, 1.2, 1.3, 1.35, 1.5, 1.5, 1.8, 2.2])
    heading_font = choose([font, font, choose(FONTS)])
    sizes = sorted((choose([1, 1, 1, 1.1, 1.2, 1.3, 1.45, 1.7]) for _ in range(3)), reverse=True)
    headings = "".join(
        f"h{level}{{{_generate_heading_style(rng, ratio, heading_font)}}}"
        for level, ratio in enumerate([choose([1.2, 1.5, 1.8, 2.4]), *sizes], 1)
    )
    if indent == 0 < gap and rng.random() < 0.4:  # as if each paragraph were followed by an empty one
        headings += f"h2,h3,h4{{margin:{gap * size}pt 0;line-height:{line_height}}}"
    numbering = choose(["", "", 'h2:before{content:counter(a) ". "}h3:before{content:counter(a) "." counter(b) " "}',
        'h2:before{content:counter(a);margin-right:1em}h3:before{content:counter(a) "." counter(b);margin-right:1em}',
        'h2:before{content:"Item " counter(a) ". "}h3:before{content:"(" counter(b,lower-alpha) ") "}',
        'h2:before{content:counter(a,upper-roman) ". "}h3:before{content:counter(b,upper-alpha) ". "}'])  # fmt: skip
    bullet = choose(["disc", '"•  "', '"•  "', '"–  "', '"- "', '"▪  "', '"➢ "', '"*  "', '"o  "', '"→ "'])
    return f"""
body{{margin:0;font:{size}pt/{line_height} '{font}';text-align:{choose(["start", "start", "justify"])};counter-reset:a b;
{f"columns:{column_count};column-gap:{choose([1.2, 2, 3])}em;" * (column_count > 1)}orphans:{choose([1, 2])};widows:{choose([1, 2])};overflow-wrap:break-word}}
p{{margin:0 0 {gap}em;text-indent:{indent}em}}{choose(["", ":is(h2,h3,h4)+p{text-indent:0}"])}
{headings}h1{{column-span:all}}h2{{counter-increment:a;counter-set:b 0}}h3{{counter-increment:b}}{numbering}
ul,ol,dl,pre,.group,figure,blockquote{{margin:{max(gap, choose([0, 0.5, 1]))}em 0}}li ul,li ol{{margin:0}}
ul,ol{{padding-inline-start:{choose([1.6, 2, 3.5])}em;list-style-position:{choose(["outside"] * 6 + ["inside"])}}}
ul{{list-style-type:{bullet}}}ol{{list-style-type:{choose(["decimal", "decimal", "lower-alpha", "lower-roman"])}}}
li,.references div{{margin-bottom:{choose([0, 0, gap, 0.3])}em}}dt{{font-weight:{choose([400, 700])}}}
code,pre{{font-family:'{choose(["Liberation Mono", "DejaVu Sans Mono", "FreeMono"])}';font-size:{choose([0.8, 0.9, 1])}em}}
pre{{line-height:1.2;white-space:pre-wrap;text-align:left;direction:ltr;{choose(["", "background:#eee;", f"font-family:'{choose(FONTS)}'"])}}}
blockquote{{padding:0 2.5em;{choose(["", "font-style:italic", "font-size:.9em"])}}}.centered{{text-align:center;font-size:{choose([1, 1, 1.1, 1.2])}em}}
.lines,.verse,.pseudocode,.form{{text-align:start}}.verse{{padding-inline-start:{choose([0, 2, 4])}em;{choose(["", "font-style:italic"])}}}
.references div{{padding-inline-start:2em;text-indent:-2em;font-size:{choose([0.85, 1])}em}}.note{{font-size:.8em}}
.callout{{padding:1em;background:#e8eef4;border-radius:{choose([0, 10])}px;font-size:{choose([0.9, 1])}em}}
figure{{break-inside:avoid;text-align:{choose(["start", "center"])}}}figure svg{{max-width:100%}}
figcaption{{line-height:1.2;margin:.4em 0;font-size:{choose([0.85, 0.9, 1, 1, 1.1])}em;{choose(["", "font-style:italic", "font-weight:700", f"font-weight:700;font-family:'{heading_font}'"])}}}
table{{border-collapse:collapse;width:{choose([60, 100])}%;font-size:.9em}}td,th{{{choose(["", "border:1px solid", "border-bottom:1px solid"])};padding:2px 6px}}
samp{{display:block}}aside{{float:{choose(["left", "right"])};width:{choose([11, 14, 18])}em;margin:.5em 1.5em;font-size:{choose([0.8, 0.9])}em;line-height:1.25;text-align:start}}
.contents div{{display:flex}}.contents u{{flex:1;overflow:hidden;white-space:nowrap;text-decoration:none}}section{{break-after:page}}"""


def _generate_heading_style(rng: random.Random, size_ratio: float, font: str) -> str:
    bold, italic, capitals = "font-weight:700", "font-style:italic", "text-transform:uppercase"
    emphases = [bold] * 7 + [f"{bold};{italic}", f"{bold};{capitals}", italic, capitals, "font-variant:small-caps"]
    emphasis = rng.choice(emphases + [""] * 5 * (size_ratio > 1.15))
    return (
        f"font:400 {size_ratio}em/{rng.choice([1.1, 1.2, 1.4])} '{font}';{emphasis};break-after:avoid;"
        f"text-align:{rng.choice(['start'] * 4 + ['center'])};margin:{rng.choice([0.7, 1, 1.4, 2])}em 0 {rng.choice([0, 0.3, 0.5, 1])}em"
    )


def _render_item(item: Item, tag: str = "div", style: str = "", suffix: str = "") -> str:
    runs = "".join(
        f"<{_TAGS[kind]}>{escape(text)}</{_TAGS[kind]}>" if kind else escape(text) for kind, text in item.runs
    )
    return f'<{tag} style="color:#{item.color};{style}">{runs}{suffix}</{tag}>'


def _render_slide(content: ContentGenerator) -> str:
    source = content.source
    title = _render_item(content.create_item("heading", source.sample_heading()), "h1", "margin-top:0")
    kind = source.rng.choice(["bullets"] * 4 + ["chart", "callout", "lines", "photo", "numbers"])
    return f"<section>{title}{_render_part(content.generate_part(kind), source, 700)}</section>"


def _render_part(part: Part, source: TextSource, width: int) -> str:
    rng, first = source.rng, part.items[0]
    match part.kind:
        case "title" | "heading":
            return _render_item(first, "h1" if part.kind == "title" else f"h{first.level + 2}")
        case "paragraph" | "emphasis" | "equation":
            return _render_item(first, "p")
        case "footnoted":
            return _render_item(first, "p", suffix=f"<sup>{rng.randint(1, 30)}</sup>")
        case "aside":
            return _render_item(first, "aside" if width > 400 else "blockquote")
        case "shaped":
            return _render_item(first, "p", f"margin-top:.8em;margin-bottom:.8em;text-indent:0;{rng.choice(_SHAPES)}")
        case "quote":
            return _render_item(first, "blockquote")
        case "bullets" | "numbers":
            return _render_list(part)
        case "code":
            return f"<pre>{''.join(map(_render_item, part.items))}</pre>"
        case "terms":
            return f"<dl>{''.join(_render_item(item, ('dt', 'dd')[index % 2]) for index, item in enumerate(part.items))}</dl>"
        case "chart" | "diagram" | "photo" | "table":
            return _render_float(part, source, width)
        case "contents":
            leader = rng.choice([". " * 90, "." * 200, ""])
            lines = [
                _render_item(item, suffix=f"<u>{leader}</u>{3 * index + 1}") for index, item in enumerate(part.items)
            ]
        case "form":
            box = f'<span style="display:inline-block;border:1px solid;height:1em;margin:2px 8px;border-radius:{rng.choice([0, 6])}px;width:{rng.choice([1, 12])}em"></span>'
            lines = [_render_item(item, suffix=box) for item in part.items]
        case _:
            lines = [_render_item(item, style=f"margin-left:{1.5 * item.level}em") for item in part.items]
    icon = f'<div style="float:left;margin-right:12px">{draw_svg("photo", source, 80, 80)}</div>' * (
        part.kind == "lines" and rng.random() < 0.3
    )
    return f'<div class="group {part.kind}" style="display:flow-root">{icon}{"".join(lines)}</div>'


def _render_list(part: Part) -> str:
    tag, html, depth = "ul" if part.kind == "bullets" else "ol", "", 0
    for item in part.items:
        html += (
            f"<{tag}>" * (item.level + 1 - depth) + f"</{tag}>" * (depth - item.level - 1) + _render_item(item, "li")
        )
        depth = item.level + 1
    return html + f"</{tag}>" * depth


def _render_float(part: Part, source: TextSource, width: int) -> str:
    rng, style = source.rng, ""
    if part.kind != "table" and width > 400 and rng.random() < 0.45:
        width = rng.choice([220, 280, 330])
        style = f"width:{width}px;float:{rng.choice(['left', 'right', 'right'])};clear:both;margin:6px 14px"
    if part.rows:
        body = (
            "<table>"
            + "".join(
                f"<tr>{''.join(_render_item(cell, 'td' if index else 'th') for cell in row)}"
                for index, row in enumerate(part.rows)
            )
            + "</table>"
        )
    else:
        body = draw_svg(part.kind, source, max(200, int(width * rng.uniform(0.8, 1))), rng.randint(130, 260))
    caption, note = _render_item(part.items[0], "figcaption"), _render_item(part.items[1], style="font-size:.75em")
    if not part.has_caption:
        return f"<figure>{body}</figure>"
    if part.has_title:
        subtitle = _render_item(
            part.items[1], style=f"font-size:.85em;line-height:1.2;font-style:italic;margin-bottom:{rng.randrange(3)}em"
        ).replace("Source: ", "")
        return f'<figure style="{style}">{caption}{rng.choice([body, body + note, subtitle + body, subtitle + body])}</figure>'
    return f'<figure style="{style}">{body}{caption}</figure>'
