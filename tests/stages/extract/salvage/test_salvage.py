from random import Random

import pymupdf
import pytest

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.extract.opening import open_pdf
from finepdfs_assets.stages.extract.salvage.encodings import load_collection
from finepdfs_assets.stages.extract.salvage.to_unicode import read_to_unicode
from tests.stages.extract.route.pages import (
    create_prose_document,
    extract_document,
    get_page_routes,
    rasterize_document,
)
from tests.stages.extract.salvage.files import (
    FONT_XREF,
    HELVETICA,
    WORDS,
    build_content_stream,
    build_contents,
    build_page,
    build_page_tree,
    build_pages,
    build_pdf,
    build_stream,
    build_truncated_pdf,
    get_page_lines,
    show_separate_words,
    show_text,
)


def read_salvaged_texts(data):
    extraction = extract_document(data)
    assert extraction.salvaged
    return [" ".join(page.text.split()) for page in extraction.pages]


def get_expected_texts(words=WORDS, language="English"):
    return [" ".join(get_page_lines(word, language)) for word in words]


def show_arial_glyphs(text):
    """Show `text` with Arial's glyph IDs, whose accented letters follow the Mac Roman order."""
    return "<" + "".join(f"{byte - (29 if byte < 128 else 30):04x}" for byte in text.encode("mac_roman")) + "> Tj"


def show_liberation_glyphs(text):
    return "<" + "".join(f"{byte - (29 if byte < 128 else 62):04x}" for byte in text.encode("latin-1")) + "> Tj"


def show_tex_text(text):
    """Show `text` with kerning and OT1 ligatures, and without space glyphs."""
    words = (word.replace("fi", "\f").replace("fl", "\r").encode() for word in text.split())
    return "[" + " -333 ".join(f"<{word[:1].hex()}> 20 <{word[1:].hex()}>" for word in words) + "] TJ"


def test_complete_file_is_not_marked_salvaged():
    extraction = extract_document(
        build_pdf(build_contents() | build_pages(), {FONT_XREF: HELVETICA} | build_page_tree(build_pages()))
        + b"<html>a server's footer"
    )
    assert not extraction.salvaged
    assert len(extraction.pages) == len(WORDS)


def test_pages_are_recovered_without_page_tree():
    assert (
        read_salvaged_texts(build_truncated_pdf({FONT_XREF: HELVETICA} | build_contents() | build_pages()))
        == get_expected_texts()
    )


def test_orphan_content_streams_keep_file_order():
    assert read_salvaged_texts(build_truncated_pdf(dict(reversed(build_contents().items())))) == get_expected_texts(
        WORDS[::-1]
    )


def test_complete_tree_sets_page_order_and_excludes_deleted_pages():
    assert read_salvaged_texts(
        build_truncated_pdf({FONT_XREF: HELVETICA} | build_contents() | build_pages() | build_page_tree([13, 11]))
    ) == get_expected_texts(["three", "one"])


def test_pages_with_missing_content_are_marked_lost():
    data = build_truncated_pdf(
        {FONT_XREF: HELVETICA}
        | build_page_tree(build_pages())
        | build_pages()
        | {1: build_contents()[1], 2: build_contents()[2]}
    )
    assert get_page_routes(data) == ["text", "text", "lost", "lost", "lost", "lost"]
    assert open_pdf(data).document.page_count == 6


@pytest.mark.parametrize(
    ("show", "language"),
    [
        (show_text, "German"),
        (lambda text: show_text(text, "mac_roman"), "German"),
        (lambda text: show_text(text, "cp1250"), "Polish"),
        (lambda text: show_text(text, "cp1251"), "Russian"),
        (show_arial_glyphs, "German"),
        (show_liberation_glyphs, "German"),
        (
            lambda text: " 5.5 0 Td ".join(map(show_liberation_glyphs, text)) + f" {5.5 - 5.5 * len(text)} 0 Td",
            "German",
        ),
        (show_tex_text, "English"),
        (show_separate_words(show_text), "English"),
        (show_separate_words(show_arial_glyphs, "tiro"), "English"),
        (show_separate_words(show_text, "cour"), "English"),
    ],
)
def test_missing_font_is_inferred_from_usage(show, language):
    assert read_salvaged_texts(
        build_truncated_pdf(build_contents(show, language) | build_pages())
    ) == get_expected_texts(language=language)


def test_missing_font_is_matched_with_orphan_to_unicode_map():
    alphabet = sorted(set("".join(get_expected_texts(language="Russian"))))
    pairs = " ".join(f"<{code:04x}> <{ord(c):04x}>" for code, c in enumerate(alphabet, 1))
    objects = build_contents(
        lambda line: "<" + "".join(f"{alphabet.index(c) + 1:04x}" for c in line) + "> Tj", "Russian"
    )
    assert read_salvaged_texts(
        build_truncated_pdf(objects | {50: build_stream(f"beginbfchar {pairs} endbfchar")})
    ) == get_expected_texts(language="Russian")
    assert get_page_routes(build_truncated_pdf(objects)) == ["lost"] * len(
        WORDS
    )  # not OCR, which would see the fallback font's glyphs


def test_missing_japanese_font_is_identified_by_collection():
    numbers = {character: number for number, character in reversed(load_collection("Japan1").items())}
    objects = build_contents(lambda line: "<" + "".join(f"{numbers[c]:04x}" for c in line) + "> Tj", "Japanese")
    assert "三つの町を通って海に注ぎます" in read_salvaged_texts(build_truncated_pdf(objects))[0]


def test_page_with_unmapped_letters_is_marked_lost():
    def show_unmapped_accents(text):
        return "<" + "".join(f"{ord(c) - 29 if c.isascii() else 2000 + ord(c):04x}" for c in text) + "> Tj"

    assert get_page_routes(build_truncated_pdf(build_contents(show_unmapped_accents, "German"))) == ["lost"] * len(
        WORDS
    )


def test_text_beyond_a4_is_kept_when_media_box_is_missing():
    lines = get_page_lines("one")
    data = build_truncated_pdf(
        {1: build_stream("BT /F1 30 Tf 100 1000 Td " + " 0 -40 Td ".join(map(show_text, lines)) + " ET")}
    )
    assert read_salvaged_texts(data)[0].replace("#", "").strip() == get_expected_texts()[0]


def test_truncated_scan_is_routed_to_ocr():
    image = build_stream("\xff" * 64, "/Subtype/Image/Width 8/Height 8/BitsPerComponent 8/ColorSpace/DeviceGray")
    objects = {1: build_stream("595 0 0 842 0 0 cm /Scan Do"), 2: image}
    objects |= {10 + n: build_page(1, f"/MediaBox[0 0 595 842]/Resources<</XObject<</Scan {n} 0 R>>>>") for n in (2, 3)}
    assert get_page_routes(build_truncated_pdf(objects)) == ["scan", "lost"]


def test_file_without_recoverable_pages_is_corrupt():
    with pytest.raises(DocumentError, match="corrupt"):
        extract_document(build_truncated_pdf({FONT_XREF: HELVETICA}))


def test_only_prefix_of_decompression_bomb_is_read():
    assert read_salvaged_texts(
        build_truncated_pdf({1: build_content_stream(get_page_lines("one")), 2: build_stream("\0" * 100_000_000)})
    ) == get_expected_texts(["one"])


def test_to_unicode_ranges_are_expanded_up_to_limit():
    source = b"2 beginbfrange <0001> <0003> <0061> <0010> <0011> [<00660069> <d835dc00>] endbfrange"
    assert read_to_unicode(source) == {1: "a", 2: "b", 3: "c", 16: "fi", 17: "𝐀"}
    assert len(read_to_unicode(b"beginbfrange " + b"<0000> <ffff> <0000> " * 100_000)) == 1 << 16


def create_seed_files():
    mixed_document = create_prose_document("Russian")
    mixed_document.insert_pdf(rasterize_document(create_prose_document()))
    mixed_document.subset_fonts()
    return [
        build_pdf(
            build_contents(show_tex_text) | build_pages(), {FONT_XREF: HELVETICA} | build_page_tree(build_pages())
        ),
        build_pdf(
            build_page_tree(build_pages()) | build_pages() | build_contents(show_separate_words(show_arial_glyphs)),
            {FONT_XREF: HELVETICA},
        ),
        mixed_document.tobytes(garbage=3, deflate=True, use_objstms=True),
        pymupdf.open(
            stream=build_pdf(build_contents() | build_pages(), {FONT_XREF: HELVETICA} | build_page_tree(build_pages()))
        ).tobytes(expand=255),
    ]


MUTATION_TOKENS = [
    b" 91 0 R",
    b" 11 0 R",
    b" 9999999 0 R",
    b"[",
    b"<<",
    b">>",
    b"(",
    b"/Kids",
    b"null",
    b"endobj",
    b"-",
    b"9" * 30,
]
MUTATION_TOKENS += [
    b"/Type/Page",
    b"/Type/Pages",
    b" 0 Tf",
    b"beginbfchar <zz> <1>",
    b"beginbfrange <00> <0g> <>",
    b"\xff#",
]


def mutate_file(data, rng):
    data = bytearray(data[: rng.randrange(len(data) // 3, len(data))])
    for _ in range(rng.choice([0, 1, 3, 20])):
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 8])] = rng.choice([*MUTATION_TOKENS, rng.randbytes(3)])
    return bytes(data)


def test_fuzzed_files_yield_pages_or_document_error(request):
    files, read_count = create_seed_files(), 0
    for seed in range(count := 2000 if request.config.getoption("thorough") else 120):
        try:
            extraction = extract_document(data := mutate_file(files[seed % len(files)], Random(seed)))
        except DocumentError as error:
            assert error.reason in ("corrupt", "not_a_pdf"), seed
            continue
        read_count += 1
        numbers = [route.number for route in extraction.routes]
        assert numbers == list(range(1, open_pdf(data).document.page_count + 1)), seed
        lost_numbers = {route.number for route in extraction.routes if route.route == "lost"}
        complete_numbers = [page.number for page in extraction.pages if page.number not in lost_numbers]
        assert complete_numbers == [
            route.number for route in extraction.routes if route.route in ("text", "low_quality")
        ], seed
    assert read_count > count / 2
