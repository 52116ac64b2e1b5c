import subprocess
import sys
import textwrap
from random import Random

import pymupdf
import pytest

from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.route import BUNDLED_ROUTER
from finepdfs_assets.stages.extract.route.model import load_router
from finepdfs_assets.stages.extract.route.router import route_pages
from finepdfs_assets.stages.extract.route.training.drawing import draw_page
from finepdfs_assets.stages.extract.route.training.variants import convert_to_outlines
from tests.stages.extract.route.pages import (
    HINDI,
    PROSE,
    add_prose_page,
    create_prose_document,
    extract_document,
    get_page_routes,
    rasterize_document,
    rewrite_to_unicode,
)

CODE = """static int tcp_v4_rcv(struct sk_buff *skb, u32 flags) {
    const struct iphdr *iph = ip_hdr(skb);
    if (unlikely(!pskb_may_pull(skb, sizeof(*th)))) goto err_out;
    ctx->bufLen = ntohs(hdr->tot_len) & 0x1fff;
    for (i = 0; i < nr_frags; ++i) memcpy(&dst[i], src + off, sz);
    return xfrm4_policy_check(sk, XFRM_POLICY_IN, skb) ? 0 : -EINVAL;
}
"""


@pytest.mark.parametrize("language", PROSE)
def test_prose_is_routed_to_text(language):
    extraction = extract_document(create_prose_document(language))
    assert [route.route for route in extraction.routes] == ["text"]
    assert extraction.routes[0].ocr_probability < 0.1
    assert PROSE[language][:3] in extraction.pages[0].text


def test_tables_code_formulas_slides_and_covers_are_routed_to_text():
    document, rng = pymupdf.open(), Random(1)
    table = document.new_page()
    for row in range(40):
        for column in range(7):
            table.insert_text((60 + 70 * column, 80 + 16 * row), f"{rng.uniform(-900, 9000):,.2f}", fontsize=9)
    document.new_page().insert_text((60, 80), CODE * 5, fontname="cour", fontsize=9)
    formula = "<p>Let ε &gt; 0. Then ∑ aᵢxᵢ ≤ ‖A‖·‖x‖ for all x ∈ ℝⁿ, and ∫ f(t) dt = λ₁ + λ₂ − 2πμ/σ² → 0.</p>"
    document.new_page().insert_htmlbox((72, 72, 523, 770), formula * 8)
    slide = document.new_page(width=720, height=405)
    slide.insert_image(slide.rect, pixmap=pymupdf.Pixmap(pymupdf.csRGB, (0, 0, 8, 8)), keep_proportion=False)
    slide.insert_text((80, 180), "Results of the spring survey", fontsize=32)
    document.new_page().insert_text((280, 400), "Part II", fontsize=24)
    assert get_page_routes(document) == ["text"] * 5


def test_blank_pages_need_no_ocr():
    document = pymupdf.open()
    document.new_page()
    document.new_page().draw_line((72, 60), (523, 60))
    assert get_page_routes(document) == ["blank", "blank"]


@pytest.mark.parametrize("strip_count", [1, 12])
@pytest.mark.parametrize("stamp", ["", "Received 4 May 2021, page 1 of 3"])
def test_scan_is_routed_to_ocr(strip_count, stamp):
    document = rasterize_document(create_prose_document(), strip_count)
    document[0].insert_text((40, 825), stamp, fontsize=8)
    extraction = extract_document(document)
    assert extraction.routes[0].route == "scan"
    assert "100% of the page" in extraction.routes[0].reason
    assert not extraction.pages


def test_hidden_layer_is_kept_only_if_its_text_is_valid():
    bad_ocr_text = (
        "Tbe r1ver ri:es iu tlie liil|s t0 tl,e n()rtb a'nd fl»ws tbr0ngb tl1rce t()wus hef0re il. rc.aclies t.bc sc;i "
    )
    for text, expected in ((PROSE["English"], "text"), (bad_ocr_text * 3, "bad_ocr_layer")):
        document = rasterize_document(create_prose_document())
        document[0].insert_text((72, 90), textwrap.fill(text * 3, 85), render_mode=3)
        assert get_page_routes(document) == [expected]


def test_outlined_text_is_routed_to_ocr():
    assert get_page_routes(convert_to_outlines(create_prose_document()[0])) == ["outlined"]


def test_single_page_with_unmapped_font_is_garbled():
    document, unmapped_document = pymupdf.open(), create_prose_document("Korean")
    for _ in range(30):
        document.new_page().insert_text((72, 90), textwrap.fill(PROSE["English"], 85))
    unmapped_document.subset_fonts()  # removes the cmap
    for font, *_ in unmapped_document[0].get_fonts():
        unmapped_document.xref_set_key(font, "ToUnicode", "null")
    document.insert_pdf(unmapped_document, start_at=26)
    extraction = extract_document(document)
    assert [(route.number, route.route) for route in extraction.routes if route.needs_ocr] == [(27, "garbled")]
    assert [page.number for page in extraction.pages] == [*range(1, 27), *range(28, 32)]


@pytest.mark.parametrize(
    ("language", "map_character"),
    [
        ("English", lambda c: chr(ord(c) - 1) if "b" <= c <= "z" else c),
        ("Greek", lambda c: chr(ord(c) + 3) if "α" <= c <= "φ" else c),
        ("Russian", lambda c: c.encode("cp1251", "replace").decode("latin-1")),
        ("Chinese", lambda c: chr(ord(c) + 77) if "一" <= c <= "鸟" else c),
    ],
)
def test_wrong_to_unicode_map_with_plausible_letters_is_garbled(language, map_character):
    document = pymupdf.open()
    rewrite_to_unicode(document, add_prose_page(document, language), map_character)
    document = pymupdf.open(stream=document.tobytes())
    (route,) = route_pages(document, [parse_page(document[0])], load_router(BUNDLED_ROUTER), ocr_threshold=0.5)
    assert route.route == "garbled"
    assert route.reason.startswith("0% of the characters are unmapped")


def test_devanagari_with_permuted_vowel_signs_and_consonants_is_garbled():
    document = pymupdf.open()
    for text in (HINDI, HINDI.translate(str.maketrans("िवरकेा", "विेाकर"))):
        lines = textwrap.wrap(" ".join([text] * 4), 80)
        draw_page(
            document,
            PageGeometry(
                1, 595, 842, [Line(72, 80 + 16 * n, 500, 92 + 16 * n, line, 12) for n, line in enumerate(lines)]
            ),
        )
    assert get_page_routes(document) == ["text", "garbled"]


def test_zero_threshold_routes_all_but_blank_pages_to_ocr():
    document = create_prose_document()
    document.new_page()
    first, blank = extract_document(document, route={"ocr_threshold": 0}).routes
    assert first.needs_ocr
    assert not blank.needs_ocr


def test_load_engine_imports_the_router():
    script = """
import sys
from finepdfs_assets.steps.extract.reading import load_engine
load_engine()
print("finepdfs_assets.stages.extract.route.router" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "True\n"


def test_reading_imports_no_heavy_library(tmp_path):
    create_prose_document().save(tmp_path / "a.pdf")
    script = f"""
import sys
from finepdfs_assets.steps.extract.reading import Settings, read_pdf, resolve_extraction_models
assert "router" in resolve_extraction_models(Settings()) and not {{"numpy", "pymupdf"}} & set(sys.modules)
assert read_pdf(open({str(tmp_path / "a.pdf")!r}, "rb").read(), Settings()).pages
print(*{{"xgboost", "pyarrow", "dagster", "docling", "onnxruntime", "torch", "scipy"}} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
