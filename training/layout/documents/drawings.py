"""Random charts, diagrams and photos as SVG."""

# ruff: noqa: E501
import base64
from html import escape

import pymupdf

from training.layout.documents.content import PICTURE_COLOR
from training.layout.documents.texts import TextSource


def draw_svg(kind: str, source: TextSource, width: int, height: int) -> str:
    rng = source.rng
    shapes = {"chart": _draw_chart, "diagram": _draw_diagram, "photo": _draw_photo}[kind](source, width, height)
    style = f'font-size="{rng.uniform(7, 13):.1f}" font-family="{rng.choice(["Liberation Sans", "DejaVu Sans", "inherit"])}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" direction="ltr" {style}>{"".join(shapes)}</svg>'


def _draw_text(x: float, y: float, text: object, anchor: str = "middle", attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="#{PICTURE_COLOR}" {attributes}>{escape(str(text))}</text>'


def _draw_chart(source: TextSource, width: int, height: int) -> list[str]:
    rng, left, bottom = source.rng, 55, height - 38
    form, count, step = (
        rng.choice(["bars", "rows", "lines", "lines", "pie"]),
        rng.randint(3, 8),
        rng.choice([0.2, 5, 10, 250]),
    )
    words = [source.sample_phrase(1, rng.choice([1, 2]))[:14] for _ in range(count)]
    names = rng.choice([words, range(2011, 2011 + count), range(0, 10 * count, 10)])
    values, unit = [rng.randint(8, 95) for _ in range(count)], rng.choice(["", "%"])
    advance, shapes = (width - left - 10) / count, []
    if form == "pie":
        shapes.append(f'<circle cx="{width / 2}" cy="{height / 2}" r="{height / 2.7}" fill="#9bd"/>')
        shapes.append(f'<path d="M{width / 2} {height / 2} v-{height / 2.7} l40 20z" fill="#db9"/>')
        return shapes + [
            _draw_text(
                width / 2 + (-1) ** index * height / 2.4, 20 + index * (height - 25) / count, f"{words[index]} {value}%"
            )
            for index, value in enumerate(values)
        ]
    if form == "rows":
        for index, value in enumerate(values):
            y, length = 8 + index * (height - 10) / count, value * (width - 140) / 100
            shapes.append(f'<rect x="95" y="{y}" width="{length}" height="{0.6 * height / count}" fill="#9bd"/>')
            shapes += [
                _draw_text(90, y + 11, words[index], "end"),
                _draw_text(length + 99, y + 11, f"{value}{unit}", "start"),
            ]
        return shapes
    shapes.append(f'<path d="M{left} 8V{bottom}H{width - 5}{rng.choice(["", "V8z"])}" fill="none" stroke="#444"/>')
    points = [
        (left + (index + 0.5) * advance, bottom - value * (bottom - 20) / 100) for index, value in enumerate(values)
    ]
    shapes += [_draw_text(x, bottom + 14, name) for (x, _), name in zip(points, names, strict=True)]
    if form == "bars":
        shapes += [
            f'<rect x="{x - advance / 3}" y="{y}" width="{advance / 1.5}" height="{bottom - y}" fill="#9bd"/>'
            for x, y in points
        ]
    else:
        shapes.append(f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}" fill="none" stroke="#36a"/>')
    if rng.random() < 0.4:
        shapes += [_draw_text(x, y - 4, f"{value}{unit}") for (x, y), value in zip(points, values, strict=True)]
    if rng.random() < 0.8:
        shapes += [
            _draw_text(left - 4, bottom - tick * (bottom - 15) / 4, f"{tick * step:g}{unit}", "end")
            for tick in range(5)
        ]
    if rng.random() < 0.6:
        shapes.append(_draw_text(width / 2 + 20, height - 5, source.sample_phrase(1, 4)))
        shapes.append(_draw_text(-bottom / 2, 13, source.sample_phrase(1, 3), attributes='transform="rotate(-90)"'))
    return shapes + [
        _draw_text(width - 12, 22 + 13 * row, source.sample_phrase(1, 2), "end") for row in range(rng.choice([0, 2, 3]))
    ]


def _draw_diagram(source: TextSource, width: int, height: int) -> list[str]:
    rng, shapes = source.rng, []
    cells = [(x, y) for x in range(50, width - 40, 105) for y in range(22, height - 15, 52)]
    for x, y in rng.sample(cells, rng.randint(len(cells) // 2, len(cells))):
        shapes.append(
            f'<rect x="{x - 40}" y="{y - 14}" width="80" height="26" rx="{rng.choice([0, 8])}" fill="none" stroke="#444"/>'
        )
        shapes.append(f'<path d="M{x} {y + 12}l{rng.randint(-30, 50)} 24l-4 -6" fill="none" stroke="#444"/>')
        shapes.append(_draw_text(x, y + 3, source.sample_phrase(1, 2)[: rng.choice([1, 2, 12, 12])]))
    return shapes


def _draw_photo(source: TextSource, width: int, height: int) -> list[str]:
    pixels = pymupdf.Pixmap(pymupdf.csRGB, 4, 4, bytes(source.rng.randint(170, 250) for _ in range(48)), False)
    uri = f"data:image/png;base64,{base64.b64encode(pixels.tobytes()).decode()}"
    return [f'<image href="{uri}" width="{width}" height="{height}" preserveAspectRatio="none"/>']
