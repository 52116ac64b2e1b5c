"""The encodings of widespread fonts whose glyphs have no usable names."""

import re
import string
from functools import lru_cache

from finepdfs_assets.stages.extract.glyph_identity.glyph_names import get_styled_letter

Encoding = dict[int, str]


def build_encoding(*runs: tuple[int, str]) -> Encoding:
    """Return the encoding with the `runs`, each a first code and consecutive characters. U+FFFD skips a code."""
    return {code: char for start, chars in runs for code, char in enumerate(chars, start) if char != "\ufffd"}


def _pair_codes(codes: bytes, chars: str) -> Encoding:
    return dict(zip(codes, chars, strict=True))


SYMBOL = build_encoding(
    (0x20, " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"),
    (0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓"),
    (0xE0, "◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\ufffd⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭"),
)
_MT_EXTRA = build_encoding((0x3A, "∼≃◁≪▷≫≜≙≐∐ƛ"), (0x49, "⋂℧…⋯⋮⋰⋱∥∵∡∢\ufffd⋃△□▭▱↗↙\ufffd↘↖"), (0xA1, "ℝℤℂℚℕ\ufffd⟦⟧"))
_MT_EXTRA |= _pair_codes(b" $%&()abcdefghlmoprstuvw", " ˆ˜˙⌣⌢↦↕⇕○⊙≻•ℏℓ∓∘≺\u20d7\u20d6\u20e1⎯\u20d1\u20d0")
_MT_EXTRA |= _pair_codes(b"{}\x80\x83\x86\x87", "⏟⏞⇄⇌⇀↽")
# The other pictures in a dingbat font serve as bullets.
_BULLETS = dict.fromkeys(range(0x21, 0x100), "•") | {0x20: " "}
_WINGDINGS = _BULLETS | _pair_codes(b'"(*CDJKLox\xa8\xab', "✂☎✉👍👎☺😐☹☐☒☐★")
_WINGDINGS |= build_encoding((0x80, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿"), (0xDF, "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳"), (0xFB, "✗✓☒☑"))
_WINGDINGS_2 = _BULLETS | build_encoding((0x4F, "✗✓☒☑☒☒"), (0x69, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿"), (0xA3, "☐"), (0x2A, "☐"))
_WINGDINGS_3 = _BULLETS | build_encoding((0x21, "←→↑↓↖↗↙↘"), (0x66, "←→↑↓↖↗↙↘↔↕▲▼△▽◀▶◁▷"))
_WEBDINGS = _BULLETS | _pair_codes(b"acr3456", "✓☐✗◀▶▲▼")
_ZAPF_DINGBATS = _BULLETS | build_encoding(
    (0x22, "✂"), (0x25, "☎"), (0x29, "✉"), (0x33, "✓✔✕✖✗✘"), (0x48, "★"), (0x6F, "☐"), (0x73, "▲▼"),
    (0xA8, "♣♦♥♠①②③④⑤⑥⑦⑧⑨⑩❶❷❸❹❺❻❼❽❾❿➀➁➂➃➄➅➆➇➈➉➊➋➌➍➎➏➐➑➒➓➔→↔↕"),
)  # fmt: skip
_LATEX_SYMBOLS = build_encoding((1, "⊲⊴⊳⊵"), (48, "℧⋈□◇"), (58, "∼⇝⊏⊐"))
_EXTENDED_INTEGRALS = build_encoding((1, "∫∫∬∬∭∭⨌⨌"), (11, "∮∮∯∯⨖⨖"), (23, "∳∳∲∲∲∲∳∳⨏⨏∯∯"))

_CODE_PAGE_FONTS = [
    (re.compile(pattern, re.IGNORECASE).search, encoding)
    for pattern, encoding in [
        (r"^symbol(?:mt|ps|std|[^a-z]|$)|^standardsym|^euclid-?symbol", SYMBOL),
        (r"^mt-? ?extra|^euclid-?extra", _MT_EXTRA),
        (r"wingdings[- ]?2", _WINGDINGS_2),
        (r"wingdings[- ]?3", _WINGDINGS_3),
        (r"wingdings", _WINGDINGS),
        (r"webdings", _WEBDINGS),
        (r"dingbats|monotype ?sorts", _ZAPF_DINGBATS),
        (r"dings|dingbat", _BULLETS),
        (r"^lasyb?\d", _LATEX_SYMBOLS),
        (r"^esint", _EXTENDED_INTEGRALS),
    ]
]


@lru_cache(maxsize=4096)
def find_symbol_encoding(font_name: str) -> Encoding | None:
    """Return the one-byte encoding of the symbol font `font_name`, or None for any other font."""
    return next((encoding for matches, encoding in _CODE_PAGE_FONTS if matches(font_name)), None)


_SYMBOL_PAGE = {0xF000 + code: char for code, char in SYMBOL.items()}
_OPEN_SYMBOL = build_encoding(
    (0xE080, "‰⏟⏞+<>⩽⩾\ufffd∈ƒ…→√√√‖ˆˇ˘´`˜¯\u20d7\ufffd\ufffd\u20db\ufffd\ufffd()∡≙\ufffd\ufffd\ufffdȷ′|/\\•|"),
    (0xE0AC, "ΓΔΘΛΞΠΣΥΦΨΩαβγδϵζηθικλμνξοπρστυϕχψωεϑϖϱςφ∂ı\ufffd\ufffd⊤\ufffd←↑↓"),
)
_STIX_CALLIGRAPHY = {
    code: get_styled_letter(letter, "SCRIPT") for code, letter in enumerate(string.ascii_uppercase, 0xE22D)
}


@lru_cache(maxsize=4096)
def find_private_use_encoding(font_name: str) -> Encoding:
    """Return the meaning of the private-use code points of the font `font_name`."""
    if font_name.startswith(("OpenSymbol", "StarSymbol")):
        return _OPEN_SYMBOL | _SYMBOL_PAGE
    if "Symbol" in font_name:
        return _SYMBOL_PAGE
    return _STIX_CALLIGRAPHY if font_name.startswith(("STIX", "XITS")) else {}


_ITALIC_CAPITALS = "".join(map(chr, range(0x1D434, 0x1D44E)))
_ITALIC_LETTERS = _ITALIC_CAPITALS + "".join(map(chr, range(0x1D44E, 0x1D468))).replace("\U0001d455", "ℎ")
_CAMBRIA_MATH = build_encoding(
    (0x372, string.digits),
    (0x723, _ITALIC_LETTERS),
    (0x7D9, "".join(map(chr, range(0x1D6FC, 0x1D71C)))),  # Greek
    (0xB34, string.digits + "+−"),  # in script size, like the next run
    (0xBBA, _ITALIC_LETTERS),
    (0xD45, "+−\ufffd×\ufffd÷\ufffd=\ufffd\ufffd<>≤≥"),
    (0x123A, "(){}[]"),
)
_CALIBRI = {0x12B: "ff", 0x12E: "fi", 0x138: "ffi", 0x147: "fl", 0x14C: "ft", 0x19E: "tf", 0x19F: "ti"}
_CALIBRI |= {0x1A9: "tt", 0x1AB: "tti"}


def find_glyph_order(font_name: str) -> Encoding:
    """Return the text, by glyph ID, of the glyphs that Windows' printer drivers leave unmapped in `font_name`."""
    if font_name.replace(" ", "").startswith("CambriaMath"):
        return _CAMBRIA_MATH
    return _CALIBRI if font_name.startswith("Calibri") else {}
