"""Typesets random content as a flat OpenDocument text, as people do in a word processor."""

# ruff: noqa: E501
import random
from html import escape

from training.layout.documents.content import MARGIN_COLOR, ContentGenerator, Item, Part, sample_margin_row
from training.layout.documents.texts import TextSource
from training.layout.documents.web import FONTS

_NAMESPACES = {"office": "office", "style": "style", "text": "text", "fo": "xsl-fo-compatible"}
_BOLD = 'fo:font-weight="bold" style:font-weight-asian="bold" style:font-weight-complex="bold"'
_RUN_STYLES = {"": "", "bold": _BOLD, "italic": 'fo:font-style="italic"', "mono": 'fo:font-family="Liberation Mono"'}
_RUN_STYLES |= {"math": _RUN_STYLES["italic"], "break": ""}
_TEXT_WIDTH_POINTS = 450


def generate_fodt(source: TextSource) -> str:
    rng = source.rng
    writer = _Writer(rng)
    parts = ContentGenerator(source).generate_parts(rng.choice([6, 18, 24, 32]), rng.random() < 0.6)
    body = "".join(map(writer.render_part, parts))
    numbered_edge = rng.choice(["header", "footer", "footer", ""])
    margins = "".join(
        f'<style:{edge}><text:p text:style-name="margin">{_render_margin(sample_margin_row(source, edge == numbered_edge))}</text:p></style:{edge}>'
        for edge in ("header", "footer")
    )
    spacing = f'<style:header-footer-properties fo:margin-top="{rng.randint(8, 25)}pt" fo:margin-bottom="{rng.randint(8, 25)}pt"/>'
    namespaces = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in _NAMESPACES.items()
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document {namespaces} office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles>{_generate_styles(source)}</office:styles>
<office:automatic-styles>{"".join(writer.styles)}<style:page-layout style:name="page">
<style:page-layout-properties fo:page-width="595pt" fo:page-height="842pt" fo:margin-left="72pt" fo:margin-right="72pt"
 fo:margin-top="{rng.randint(28, 60)}pt" fo:margin-bottom="{rng.randint(28, 60)}pt">
<style:columns fo:column-count="{rng.choice([1, 1, 1, 1, 2])}" fo:column-gap="24pt"/></style:page-layout-properties>
<style:header-style>{spacing}</style:header-style><style:footer-style>{spacing}</style:footer-style>
</style:page-layout></office:automatic-styles>
<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="page">{margins}</style:master-page>
</office:master-styles><office:body><office:text>{body}</office:text></office:body></office:document>"""


def _render_margin(texts: list[str]) -> str:
    return "<text:tab/>".join(
        escape(text[:38]).replace("&#x27;", "'").replace("#", "<text:page-number/>") for text in texts
    )


def _generate_styles(source: TextSource) -> str:
    choose, size = source.rng.choice, source.rng.choice([10, 11, 11, 12, 12, 14])
    gap, indent = choose([(0, 0), (0, 0), (0, 18), (0, 36), (6, 0), (8, 0), (10, 0), (12, 0), (6, 28)])
    tabs = f'<style:tab-stops><style:tab-stop style:position="{_TEXT_WIDTH_POINTS / 2}pt" style:type="center"/><style:tab-stop style:position="{_TEXT_WIDTH_POINTS}pt" style:type="right"/></style:tab-stops>'

    def define_style(name: str, paragraph: str, text: str = "", children: str = "") -> str:
        return f'<style:style style:name="{name}" style:family="paragraph"><style:paragraph-properties {paragraph}>{children}</style:paragraph-properties><style:text-properties {text}/></style:style>'

    def set_size(points: float) -> str:
        return " ".join(
            f'{key}="{points}pt"' for key in ("fo:font-size", "style:font-size-asian", "style:font-size-complex")
        )

    direction = "rl-tb" if source.is_right_to_left else "lr-tb"
    styles = [
        f'<style:default-style style:family="paragraph"><style:paragraph-properties style:writing-mode="{direction}" fo:line-height="{choose([100, 100, 108, 115, 150, 200])}%"/>'
        f'<style:text-properties fo:font-family="{choose(FONTS)}" {set_size(size)}/></style:default-style>',
        define_style(
            "paragraph",
            f'fo:margin-bottom="{gap}pt" fo:text-indent="{indent}pt" fo:text-align="{choose(["start", "justify"])}"',
        ),
        define_style("line", f'fo:margin-bottom="{choose([0, gap])}pt"'),
        define_style("centered", f'fo:margin-bottom="{gap}pt" fo:text-align="center"', choose(["", _BOLD])),
        define_style(
            "quote", 'fo:margin-left="36pt" fo:margin-right="36pt" fo:margin-top="6pt" fo:margin-bottom="6pt"'
        ),
        define_style("code", 'fo:line-height="100%"', choose([_RUN_STYLES["mono"]] * 3 + [""])),
        define_style("note", 'fo:line-height="100%"', set_size(size - 2)),
        define_style(
            "margin",
            'fo:line-height="100%"',
            f'fo:color="#{MARGIN_COLOR}" {set_size(size - choose([0, 1, 2, 3]))}',
            tabs,
        ),
    ]
    space_above, space_below = choose([(0, gap), (0, gap), (6, 0), (12, 0), (12, 6), (18, gap)])
    item_gap, hang = choose([0, 0, gap]), choose([18, 18, 36, 0])
    for level, extra_size in enumerate(sorted((choose([0, 0, 1, 2, 4]) for _ in range(4)), reverse=True)):
        emphasis = choose(
            [_BOLD] * 6 + ['fo:text-transform="uppercase"', _RUN_STYLES["italic"], f"{_BOLD} {_RUN_STYLES['italic']}"]
        )
        spacing = f'fo:keep-with-next="always" fo:margin-top="{space_above}pt" fo:margin-bottom="{space_below}pt"'
        styles.append(
            define_style(
                f"heading{level}",
                f'{spacing} fo:text-align="{choose(["start"] * 3 + ["center"])}"',
                f"{emphasis} {set_size(size + extra_size)}",
            )
        )
        styles.append(
            define_style(
                f"item{level}",
                f'fo:margin-left="{hang + 18 * level}pt" fo:text-indent="-{hang}pt" fo:margin-bottom="{item_gap}pt"',
            )
        )
    return "".join(styles)


class _Writer:
    def __init__(self, rng: random.Random) -> None:
        self.styles: list[str] = []
        self._rng = rng
        self._citation = rng.choice(
            ["<text:note-citation/>", '<text:note-citation text:label="*">*</text:note-citation>']
        )
        self._separator = rng.choice(["", "", '<text:p text:style-name="line"/>'])  # an empty paragraph

    def render_part(self, part: Part) -> str:
        first, rng = part.items[0], self._rng
        match part.kind:
            case "title" | "heading":
                paragraphs = [self._render_item(first, f"heading{first.level + (part.kind == 'heading')}")]
            case "footnoted":
                note = f'<text:note text:note-class="footnote">{self._citation}<text:note-body>{self._render_item(part.items[1], "note", " ")}</text:note-body></text:note>'
                paragraphs = [self._render_item(first, "paragraph", suffix=note)]
            case "paragraph" | "emphasis" | "equation" | "quote" | "aside" | "shaped":
                paragraphs = [self._render_item(first, "quote" if part.kind == "quote" else "paragraph")]
            case "bullets" | "numbers" | "references":
                marker = rng.choice(
                    ["•", "•", "-", "–", "o", "§"] if part.kind == "bullets" else ["%d.", "%d)", "(%d)", "2.%d", "[%d]"]
                )
                paragraphs = [
                    self._render_item(item, f"item{item.level}", marker.replace("%d", str(index)) + "\t")
                    for index, item in enumerate(part.items, 1)
                ]
            case "chart" | "diagram" | "photo" | "table" | "contents":
                return ""
            case _:
                paragraphs = [
                    self._render_item(item, part.kind if part.kind in ("code", "centered") else "line")
                    for item in part.items
                ]
        return "".join(paragraphs) + self._separator

    def _render_item(self, item: Item, style: str, prefix: str = "", suffix: str = "") -> str:
        spans = ""
        for run_style, text in [("", prefix), *item.runs]:
            name = f"T{len(self.styles)}"
            self.styles.append(
                f'<style:style style:name="{name}" style:family="text"><style:text-properties fo:color="#{item.color}" {_RUN_STYLES[run_style]}/></style:style>'
            )
            text = escape("".join(char for char in text if char >= " " or char == "\t"))
            text = "<text:line-break/>" if run_style == "break" else text
            spans += f'<text:span text:style-name="{name}">{text.replace("\t", "<text:tab/>").replace("  ", '<text:s text:c="2"/>')}</text:span>'
        return f'<text:p text:style-name="{style}">{spans}{suffix}</text:p>'
