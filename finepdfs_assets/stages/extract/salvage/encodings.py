"""Candidate encodings for a font that is missing, or that does not state its own."""

import string
from functools import cache

from pymupdf import mupdf

Encoding = dict[int, str]
ASCII: Encoding = {code: chr(code) for code in range(32, 127)}
PROSE_PUNCTUATION = "‘’“”«»–—•…"

# TeX's text fonts. The ligatures and quotes of OT1, T1 and 8r use different codes, so one table holds all three.
LIGATURES = ("ff", "fi", "fl", "ffi", "ffl")
TEX: Encoding = dict(enumerate(LIGATURES, 11)) | dict(enumerate(LIGATURES, 27)) | {2: "fi", 3: "fl", 39: "’", 96: "‘"}
OT1: Encoding = {34: "”", 92: "“", 123: "–", 124: "—", 25: "ß"} | dict(enumerate("ıȷ`´ˇ˘¯˚¸", 16)) | {127: "¨"}
T1: Encoding = {16: "“", 17: "”", 18: "„", 19: "«", 20: "»", 21: "–", 22: "—", 25: "ı", 127: "-"}
# TeX's math italic, symbol and extension fonts.
TEX_CAPITAL_GREEK: Encoding = dict(enumerate("ΓΔΘΛΞΠΣΥΦΨΩ"))
OML = TEX_CAPITAL_GREEK | dict(enumerate("αβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ↼↽⇀⇁↪↩▷◁0123456789.,</>⋆∂", 11))
OML |= dict(enumerate(f"{string.ascii_uppercase}♭♮♯⌣⌢ℓ{string.ascii_lowercase}ıȷ℘\u20d7⁀", 65))
OMS: Encoding = dict(
    enumerate(
        "−·×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝′∞∈∋△▽\u0338↦∀∃¬∅ℜℑ⊤⊥ℵ"
        f"{string.ascii_uppercase}∪∩⊎∧∨⊢⊣⌊⌋⌈⌉{{}}⟨⟩|‖↕⇕\\≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠"
    )
)
OMX: Encoding = dict(
    enumerate(
        "()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\()[]⌊⌋⌈⌉{}⟨⟩/\\/\\⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪⏐"
        "⎝⎠⎜⎟⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√⎷⏐⏐‖↑↓⏞⏞⏞⏞⇑⇓"
    )
)
# Their frequent glyphs, by which the codes alone identify them.
TEX_SYMBOLS: Encoding = {code: OMS[code] for code in b"\0\1\2\3\6\17\24\25\31!012fghijknp"}
TEX_ITALIC: Encoding = {code: OML[code] for code in [*range(11, 35), *range(58, 63), *string.ascii_letters.encode()]}
_T1_HIGH = "ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£"
T1_UPPER_HALF = (_T1_HIGH + bytes(range(0xC0, 0xFF)).decode("latin-1") + "ß").replace("÷", "œ").replace("×", "Œ")
_T2A = dict(zip(b"\x80\x88\x99\x9c\x9d\xa0\xa8\xb9\xbc\xbe\xbf", "ҐЇЄЁ№ґїєё«»", strict=True))
T2A_UPPER_HALF = "".join(_T2A.get(code, "\ufffd") for code in range(128, 192)) + "".join(map(chr, range(0x410, 0x450)))
_CODECS = ("cp1252", "mac_roman", "cp1250", "iso8859_2", "cp1251", "koi8_r", "cp1253", "cp1254", "cp1257")
CODE_PAGES = [bytes(range(128, 256)).decode(codec, "replace") for codec in _CODECS]
TEX_CODE_PAGES = [CODE_PAGES[0], T1_UPPER_HALF, T2A_UPPER_HALF, *CODE_PAGES[1:]]
# Most Chinese, Japanese and Korean fonts take their glyph IDs from one of Adobe's character collections.
COLLECTION_COMMON_CHARACTERS = {
    "Japan1": "のにはをとしてる",
    "GB1": "的一是不了在有中用为",
    "CNS1": "的一是不了在有中用為",
    "Korea1": "이다는의에을하고",
}
COLLECTION_GLYPH_COUNT = 16_000


def _filter_prose_characters(encoding: Encoding) -> Encoding:
    """Keep ASCII, letters and prose punctuation. Fonts with the same glyph order differ in the other glyphs."""
    return {
        code: char
        for code, char in encoding.items()
        if char.isascii() or char.isalpha() or char in PROSE_PUNCTUATION + "\xa0"
    }


# Two-byte codes are glyph IDs, and most fonts use one of a few glyph orders. The first order wins a tie.
_ASCII_ORDER = "".join(ASCII.values())
_LATIN_MODERN = "Aa&^~*@Bb\\|{}[]Cc:,Dd$Ee8=!Ff54Gg`>Hh-IiJjKkLl<MmNn9#Oo1Pp()%.+Qq?\"'RrSs;76/ Tt32Uu_VvWwXxYyZz0ﬀﬃﬄﬁﬂ"
GLYPH_ORDERS = [
    _filter_prose_characters(dict(enumerate(order, first)))
    for first, order in (
        (3, _ASCII_ORDER + CODE_PAGES[1][:96].replace("\xa0", "")),  # Arial, Times New Roman and similar fonts
        (3, _ASCII_ORDER + CODE_PAGES[0][32:]),  # Liberation, DejaVu, Noto
        (1, _ASCII_ORDER.replace("'", "’").replace("`", "‘")),  # CFF's standard order
        (27, _LATIN_MODERN),  # Latin Modern and TeX Gyre
        (32, _ASCII_ORDER + "\ufffd" + CODE_PAGES[0]),  # the codes are those of Windows-1252
    )
]
GLYPH_ORDERS[0] |= {code - 470: chr(code) for code in range(0x410, 0x450)}  # Cyrillic


@cache
def load_collection(name: str) -> Encoding:
    """Return the mapping from glyph IDs to characters of the Adobe collection `name`."""
    cmap = mupdf.pdf_load_system_cmap(f"Adobe-{name}-UCS2")
    return {
        code: chr(code_point)
        for code in range(1, COLLECTION_GLYPH_COUNT)
        if (code_point := mupdf.pdf_lookup_cmap(cmap, code)) > 0
    }
