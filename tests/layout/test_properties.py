"""Invariants of layout analysis, on random geometry."""

import random
from collections import Counter
from dataclasses import astuple

from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.layout.analysis import analyze_layout
from finepdfs_assets.layout.blocks import Label
from finepdfs_assets.layout.compose import compose_pages
from finepdfs_assets.layout.page import Line, PageGeometry
from tests.layout.pdfs import generate_paragraph, wrap_text

EDGE_CASE_TEXTS = (
    "; ;-;•;7;1.;$;%;12 345;1 2 3;a;A;ab-;\u00ad;Total;......;Table 1;a   b   c;x ..... 9;שלום;文章;가;²;|;------"
)
TEXTS = [*EDGE_CASE_TEXTS.split(";"), generate_paragraph(1, 9), generate_paragraph(2, 9).lower()[:-1]]


def generate_layout(rng, texts, margin=0):
    """Return lines and rules on a coarse grid, so that they often align as tables and columns do."""
    lines = []
    for index, text in enumerate(texts, 1):
        x, y, size = 50 + 60 * rng.randrange(7), margin + 12 * rng.randrange(1, 30), rng.choice([10, 10, 10, 7, 24])
        lines.append(Line(x, y - size, x + 0.5 * size * len(text), y, text, size, mono=rng.random() < 0.1, index=index))
    ys = [margin + 12 * rng.randrange(30) + 1 for _ in range(rng.choice([0, 3, 12]))]
    xs = [47 + 60 * rng.randrange(8) for _ in range(rng.choice([0, 0, 5]))]
    return lines, [(47, y, 470, y) for y in ys] + [(x, margin, x, margin + 360) for x in xs]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_any_input_gives_one_output_page_per_page_and_is_not_mutated(seed):
    rng, geometries = random.Random(seed), []
    for number in range(1, rng.randrange(2, 5)):
        texts = rng.choices(rng.sample(TEXTS, rng.randrange(1, 9)), k=rng.randrange(90))
        lines, rules = generate_layout(rng, texts)
        for line in lines:
            line.size *= bool(line.text.strip()) and seed % 3 > 0
            line.turns = rng.random() < 0.03
        geometries.append(PageGeometry(number, 595, 400, lines, rules, curves=[(60, 60, 200, 200)] * (seed % 2)))
    before = [astuple(line) for geometry in geometries for line in geometry.lines]
    assert [page.number for page in compose_pages(geometries, "test")] == [geometry.number for geometry in geometries]
    assert before == [astuple(line) for geometry in geometries for line in geometry.lines]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_every_word_in_the_body_is_rendered_exactly_once(seed):
    rng = random.Random(seed)
    texts = [
        " ".join(f"{rng.choice('wW')}{n}x{k}y" for k in range(rng.choice([1, 1, 1, 2, 6])))
        for n in range(rng.randrange(80))
    ]
    lines, rules = generate_layout(rng, texts, margin=230)
    [page] = compose_pages([PageGeometry(1, 595, 842, lines, rules)], "test")
    assert Counter(page.text.count(word) for text in texts for word in text.split()).keys() <= {1}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_every_word_is_in_exactly_one_block_even_in_margins_figures_and_rotated_lines(seed):
    rng, geometries, words = random.Random(seed), [], []
    for number in range(1, rng.randrange(2, 5)):
        stem, max_word_count = rng.choice([("w", 6), ("Word", 2), ("0", 6)])
        texts = [
            " ".join(f"{stem}{number}-{n:02}-{k}" for k in range(rng.choice([1, 1, max_word_count])))
            for n in range(rng.randrange(60))
        ]
        lines, rules = generate_layout(rng, texts, margin=30)
        for line in lines:
            line.turns = rng.choice([1, 2, 3]) if rng.random() < 0.1 else 0
        lines += [Line(50, 5, 120, 15, "Header", 10), Line(290, 420, 320, 430, f"[{number}]", 10)]
        geometries.append(PageGeometry(number, 595, 440, lines, rules, curves=[(60, 60, 300, 250)] * (seed % 2)))
        words += [word for line in lines for word in line.text.split()]
    blocks = [block for page in analyze_layout(geometries) for block in page.blocks]
    block_text = " ".join(block.text for block in blocks)
    line_text = " ".join(line.text for block in blocks for line in block.lines)
    for text in (block_text, line_text):
        assert {word: text.count(word) for word in words} == Counter(words)
    assert all(block.bbox[0] >= 0 and (block.label is Label.TABLE) == bool(block.table) for block in blocks)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_ocr_lines_with_noisy_boxes_give_the_same_text_in_any_order(seed):
    rng, lines = random.Random(seed), []
    for number in range(4):
        x, top = 60 + 250 * (number // 2), 200 + 160 * (number % 2)
        for index, text in enumerate(wrap_text(generate_paragraph(number, 50), 45)):
            x0, y0, x1, y1 = (
                side + rng.uniform(-1, 1) for side in (x, top + 13 * index, x + 4.8 * len(text), top + 13 * index + 11)
            )
            lines.append(Line(x0, y0, x1, y1, text))
    rng.shuffle(lines)
    [page] = compose_pages([PageGeometry(1, 595, 842, lines)], "ocr")
    assert page.text.split("\n\n") == [generate_paragraph(number, 50) for number in range(4)]
