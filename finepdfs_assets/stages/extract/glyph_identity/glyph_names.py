"""Resolution of glyph names: Adobe's glyph list and naming rules, and the names in TeX's math fonts."""

import re
import sys
import unicodedata
from functools import lru_cache

from pymupdf import mupdf

from finepdfs_assets.stages.extract.glyph_identity.private_use import STANDARD_PRIVATE_USE
from finepdfs_assets.stages.extract.glyph_identity.unknown import is_known


def _parse_table(source: str) -> dict[str, str]:
    return dict(entry.split("=", 1) for entry in source.split())


# Names that MuPDF's glyph list lacks.
_TEX_NAMES = _parse_table("""
    arrowhookleft=↪ arrowhookright=↩ hookrightchar=↪ hookleftchar=↩ mapsto=↦ mapstochar=↦ tie=⁀ vec=\u20d7 lvec=\u20d6
    harpoonleftup=↼ harpoonleftdown=↽ harpoonrightup=⇀ harpoonrightdown=⇁ harpoonacc=\u20d1 lrvec=\u20e1
    dotacc=˙ ddotacc=¨ dddotacc=\u20db hat=ˆ hbrace=⏞ varemptyset=∅ emptysetstress=∅ nexists=∄ radicallow=√
    vextendsingle=| vextenddouble=‖ barex=| bardblex=‖ arrowvertexdbl=‖ arrowdblvertex=‖ radicalbt=⎷ radicalvertex=⏐
    radicaltp=⏐ arrowtp=↑ arrowbt=↓ arrowdbltp=⇑ arrowdblbt=⇓ bracehtipdownleft=⏞ bracehtipdownright=⏞
    bracehtipupleft=⏞ bracehtipupright=⏞ bracehext=⏞ bracketdoubleleft=⟦ bracketdoubleright=⟧ langle=⟨ rangle=⟩
    contintegral=∮ iinteg=∬ iiinteg=∭ iiiinteg=⨌ dblcontinteg=∯ tplcontinteg=∰ contdblintegral=∯ fIntegral=⨏
    varint=∫ variint=∬ variiint=∭ clckwcontinteg=∲ cntrclckwcontinteg=∳ lbag=⟅ rbag=⟆ partial=∂ transpose=⊤
    squaresmallsolid=▪ axisshort=- arrowaxisright=⇢ arrowaxisleft=⇠ barshort=∣ shortbar=∣ parallelshort=∥
    shortparallel=∥ lessorslnteql=⩽ greaterorslnteql=⩾ leqslant=⩽ geqslant=⩾ precedesoreql=⪯ followsoreql=⪰
    lessornotsimilar=⋦ greaterornotsimilar=⋧ subsetordbleql=⫅ supersetordbleql=⫆ subsetornoteql=⊊
    supersetornoteql=⊋ simequal=≅ doteq=≐ colonequal=≔ equalcolon=≕ Colonequal=⩴ medcircle=○ medbullet=●
    Diamond=◇ Diamondsolid=◆ Box=□ XBox=☒ checked=✓ leadsto=⇝ mapsfrom=↤ Mapsto=⤇ Perpendicular=⫫ lambdabar=ƛ
    dashedarrowleft=⇠ dashedarrowright=⇢ hslash=ℏ digamma=ϝ thicksimilar=∼ thickapproxequal=≈ bigstar=★
    smallelement=∈ smallowner=∋ followsorsimilar=≿ precedesorsimilar=≾ vartriangleright=⊳ vartriangleleft=⊲
    triangleup=△ triangledown=▽ lozengesolid=⧫ circlecirc=⊚ circledash=⊝ vDash=⊨ smallsetminus=∖ subsetneqq=⫋
    lhd=⊲ rhd=⊳ unlhd=⊴ unrhd=⊵ sqsubset=⊏ sqsupset=⊐ apprle=≲ apprge=≳ shortrightarrow=→ shortleftarrow=←
    varepsilon=ε varesilon=ε vartheta=ϑ varpi=ϖ varrho=ϱ varsigma=ς varphi=φ kappa1=ϰ umicron=υ Umicron=Υ SS=SS
""")
# Names that mean something else in a math font than in the glyph list.
_MATH_NAMES = _parse_table("""
    Delta=Δ Omega=Ω mu=μ phi=ϕ phi1=φ angleleft=⟨ angleright=⟩ dblarrowleft=⇇ dblarrowright=⇉ muchless=⋘
    muchgreater=⋙ gimel=ℷ hbar=ℏ circlecopyrt=◯ heart=♡ diamond=♢ diamondsolid=⧫ openbullet=∘ clockwise=↻
    anticlockwise=↺ circleequal=≗ Digamma=ϝ bardbl=‖
""")
# What an operator becomes in the size of an extension font.
_LARGE_OPERATORS = str.maketrans("∪∩⊎⊔⊓∧∨⊙⊕⊗⨿", "⋃⋂⨄⨆⨅⋀⋁⨀⨁⨂∐")

MAX_NAME_LENGTH = 127  # PDF's limit, which bounds the recursion over suffixes
_match_code_points = re.compile(r"uni((?:[0-9A-Fa-f]{4})+)|u([0-9A-F]{4,6})").fullmatch
_match_operator_size = re.compile(r"(.{3,}?)(?:text|disp|displa|display)\d?").fullmatch
_match_variant = re.compile(
    r"(.{3,}?)(?:[bB]ig+\d?|(?:more)*wide(?:r*|st|ult)\d*|ultime|(?<=tp|bt|ex)A|sf|up|it|[Aa]lt\d?|(?<=[a-z]{3})\d)"
).fullmatch
_match_alphabet = re.compile(r"([A-Za-z]|one)(cal|bbb)|(bb)([A-Za-z])").fullmatch
_match_arabic_form = re.compile(r"([a-z]+)(?:isolated|initial|medial|final)").fullmatch
_match_negation = re.compile(r"(?:not|n)(.{3,})").fullmatch


@lru_cache(maxsize=1 << 14)
def resolve_glyph_name(name: str, is_math: bool = False) -> str:
    """Return the text that the glyph `name` stands for, or "" if the name is only a number, as `g12` and `a65` are."""
    if len(name) > MAX_NAME_LENGTH:
        return ""
    components = [_resolve_component(component, is_math) for component in name.partition(".")[0].split("_")]
    return "".join(components) if all(components) else ""


def _resolve_component(name: str, is_math: bool) -> str:
    if is_math and name in _MATH_NAMES:
        return _MATH_NAMES[name]
    if text := _look_up_name(name):
        return text
    if match := _match_operator_size(name):
        return _resolve_component(match[1], is_math).translate(_LARGE_OPERATORS)
    if (match := _match_variant(name)) and (text := _resolve_component(match[1], is_math)):
        return text
    if match := _match_arabic_form(name):
        return _look_up_name(f"{match[1]}arabic")
    if match := _match_alphabet(name):
        return get_styled_letter(match[1] or match[4], "SCRIPT" if match[2] == "cal" else "DOUBLE-STRUCK")
    if (match := _match_negation(name)) and (text := _look_up_name(match[1])) and not text.isalnum():
        return unicodedata.normalize("NFC", text + "\u0338")
    return name[0] if is_math and re.fullmatch(r"[A-Za-z](?:1|alt)", name) else ""


def _look_up_name(name: str) -> str:
    if name in _TEX_NAMES:
        return _TEX_NAMES[name]
    if match := _match_code_points(name):
        code_points = [int(digits, 16) for digits in (re.findall("....", match[1]) if match[1] else [match[2]])]
    else:
        code_points = [mupdf.ll_fz_unicode_from_glyph_name_strict(name) if name.isascii() else 0]
    if any(code_point > sys.maxunicode or 0xD800 <= code_point < 0xE000 for code_point in code_points):
        return ""
    text = "".join(map(chr, code_points)).translate(STANDARD_PRIVATE_USE)
    return text if is_known(text) else ""


def get_styled_letter(letter: str, style: str) -> str:
    """Return `letter`, or the digit named "one", in the mathematical alphabet with the Unicode name `style`."""
    kind = "DIGIT" if len(letter) > 1 else "CAPITAL" if letter.isupper() else "SMALL"
    name = f"{style} {kind} {letter.upper()}"
    try:
        return unicodedata.lookup(f"MATHEMATICAL {name}")
    except KeyError:  # the letter is among the letterlike symbols, or has no such style
        return unicodedata.lookup(name) if kind != "DIGIT" else "1"
