"""The LaTeX and the syntactic kind of each mathematical character. All commands are in amsmath or amssymb."""

import string
import unicodedata

from finepdfs_assets.layout.math.atoms import COMMAND_END, Kind


def _parse_table(table: str) -> dict[str, str]:
    """Parse entries such as `≤leq`, or `+` for a character that stands for itself."""
    return {entry[0]: f"\\{entry[1:]}{COMMAND_END}" if entry[1:] else entry for entry in table.split()}


GREEK = _parse_table(
    "αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa ϰvarkappa λlambda μmu "
    "µmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon ϕphi φvarphi χchi ψpsi ωomega ϝdigamma "
    "ΓGamma ΔDelta ∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ϒUpsilon ΦPhi ΨPsi ΩOmega \u2126Omega"
)
LATIN_BY_GREEK = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # these have no commands
_LETTERS = _parse_table("ℓell 𝓁ell ℏhbar ħhbar ℘wp ℜRe ℑIm ℵaleph ℶbeth ℷgimel 𝚤imath 𝚥jmath ȷjmath ∂partial ∇nabla")
_RELATIONS = _parse_table(
    "= < > ≤leq ≥geq ≠neq ≡equiv ≈approx ∼sim ≃simeq ≅cong ∝propto ≪ll ≫gg ≺prec ≻succ ⪯preceq ⪰succeq ≼preccurlyeq "
    "≽succcurlyeq ⊂subset ⊃supset ⊆subseteq ⊇supseteq ⊊subsetneq ⊋supsetneq ⊏sqsubset ⊐sqsupset ⊑sqsubseteq "
    "⊒sqsupseteq ∈in ∊in ∉notin ∋ni ⊢vdash ⊣dashv ⊨vDash ⊧models ⊩Vdash ⟂perp ≍asymp ≐doteq ≜triangleq ⩽leqslant "
    "⩾geqslant ≦leqq ≧geqq ≲lesssim ≳gtrsim ≶lessgtr ≷gtrless ⋘lll ⋙ggg ≮nless ≯ngtr ≰nleq ≱ngeq ≁nsim ≇ncong ∤nmid "
    "∦nparallel ⊈nsubseteq ⊉nsupseteq ⊬nvdash ⊭nvDash ≊approxeq ⋐Subset ⋑Supset ⋔pitchfork ⋈bowtie ⌣smile ⌢frown "
    "⊲lhd ⊳rhd ⊴unlhd ⊵unrhd →to ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto "
    "⟶longrightarrow ⟵longleftarrow ⟷longleftrightarrow ⟹Longrightarrow ⟸Longleftarrow ⟺Longleftrightarrow "
    "⟼longmapsto ↪hookrightarrow ↩hookleftarrow ↑uparrow ↓downarrow ↕updownarrow ⇑Uparrow ⇓Downarrow ⇕Updownarrow "
    "↗nearrow ↘searrow ↙swarrow ↖nwarrow ⇀rightharpoonup ⇁rightharpoondown ↼leftharpoonup ↽leftharpoondown "
    "⇌rightleftharpoons ⇋leftrightharpoons ⇄rightleftarrows ⇆leftrightarrows ⇉rightrightarrows ↠twoheadrightarrow "
    "↣rightarrowtail ⇝rightsquigarrow ↝rightsquigarrow ↛nrightarrow ⇏nRightarrow ↾upharpoonright ⊸multimap "
    "↷curvearrowright ∴therefore ∵because"
) | {"≔": ":=", "≕": "=:", "∶": ":", "≢": f"\\not\\equiv{COMMAND_END}", "⊄": f"\\not\\subset{COMMAND_END}"}
_BINARY = _parse_table(
    "+ ±pm ∓mp ×times ÷div ·cdot ⋅cdot ∘circ ◦circ •bullet ∙bullet ⋆star ∩cap ∪cup ⊎uplus ⊓sqcap ⊔sqcup ∧wedge ∨vee "
    "∖setminus ⧵setminus ⊕oplus ⊖ominus ⊗otimes ⊘oslash ⊙odot ⋄diamond ≀wr ⋉ltimes ⋊rtimes ⊞boxplus ⊟boxminus "
    "⊠boxtimes ⊡boxdot ⊛circledast ◁triangleleft ▷triangleright ⨿amalg ∔dotplus ⊻veebar"
) | {"−": "-", "∗": "*"}
_OPENING = _parse_table("( [ ⟨langle 〈langle \u2329langle ⌊lfloor ⌈lceil") | {"{": "\\{", "⟦": "[\\!["}
_CLOSING = _parse_table(") ] ⟩rangle 〉rangle \u232arangle ⌋rfloor ⌉rceil") | {"}": "\\}", "⟧": "]\\!]"}
_LARGE_OPERATORS = _parse_table(
    "∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap ⋀bigwedge ⋁bigvee ⨁bigoplus ⨂bigotimes ⨀bigodot "
    "⨄biguplus ⨆bigsqcup"
)
_SYMBOLS = _parse_table(
    "/ ! * ∞infty ∅emptyset ⌀emptyset ∀forall ∃exists ∄nexists ¬neg ⊤top ⊥perp ∠angle ∡measuredangle △triangle "
    "▽triangledown □square ◻square ■blacksquare ◊lozenge ♢diamondsuit ♡heartsuit ♣clubsuit ♠spadesuit ♭flat ♮natural "
    "♯sharp †dagger ‡ddagger …ldots ⋯cdots ⋮vdots ⋱ddots ′prime \\backslash ∁complement ★bigstar ◯bigcirc ⊺intercal"
) | {
    "%": "\\%",
    "∕": "/",
    "⁄": "/",
    "″": f"\\prime\\prime{COMMAND_END}",
    "‴": f"\\prime\\prime\\prime{COMMAND_END}",
    "°": "{}^{\\circ}",
}
ACCENTS = {
    char: command
    for chars, command in [
        ("ˆ^\u0302", "hat"),
        ("˜~\u0303", "tilde"),
        ("¯ˉ‾―\u0304\u0305", "bar"),
        ("˙\u0307", "dot"),
        ("¨\u0308", "ddot"),
        ("\u20db", "dddot"),
        ("ˇ\u030c", "check"),
        ("˘\u0306", "breve"),
        ("´\u0301", "acute"),
        ("`\u0300", "grave"),
        ("˚\u030a", "mathring"),
        ("\u20d7\u20d1", "vec"),
        ("\u0338", "not"),
    ]
    for char in chars
}
ACCENTED_LETTERS = {  # those that are rarely words by themselves
    composed: f"\\{ACCENTS[mark]}{{{letter}}}"
    for mark in "\u0302\u0303\u0304\u0307\u0308"
    for letter in string.ascii_letters
    if len(composed := unicodedata.normalize("NFC", letter + mark)) == 1
}
PIECES = {  # the delimiter that each piece belongs to; empty for an extender that several delimiters share
    char: delimiter
    for chars, delimiter in [
        ("⎛⎜⎝", "("),
        ("⎞⎟⎠", ")"),
        ("⎡⎢⎣", "["),
        ("⎤⎥⎦", "]"),
        ("⎧⎨⎩", "{"),
        ("⎫⎬⎭", "}"),
        ("⌠⎮⌡", "∫"),
        ("⎷", "√"),
        ("⎪⏐", ""),
    ]
    for char in chars
}
HORIZONTAL_BRACES = "⏞⏟︷︸"
SYMBOLS = {
    char: (latex, kind)
    for table, kind in [
        (GREEK | _LETTERS, Kind.LETTER),
        ({digit: digit for digit in "0123456789"}, Kind.DIGIT),
        (_RELATIONS, Kind.RELATION),
        (_BINARY, Kind.BINARY),
        (_OPENING, Kind.OPENING),
        (_CLOSING, Kind.CLOSING),
        ({"|": "|", "∣": "|", "‖": "\\|", "∥": "\\|"}, Kind.VERTICAL_BAR),
        (_parse_table(", ; : ."), Kind.PUNCTUATION),
        (_LARGE_OPERATORS, Kind.LARGE_OPERATOR),
        (_parse_table("√surd"), Kind.RADICAL),
        ({char: f"\\{command}{{}}" for char, command in ACCENTS.items()}, Kind.ACCENT),
        (dict.fromkeys(PIECES, "|") | dict.fromkeys(HORIZONTAL_BRACES, "{}"), Kind.PIECE),
        (_SYMBOLS, Kind.SYMBOL),
        ({"-": "-", "–": "-", "'": "{}'", "?": "?", "#": "\\#", "&": "\\&", "_": "\\_", "$": "\\$"}, Kind.TEXT_MARK),
    ]
    for char, latex in table.items()
} | {"~": (f"\\sim{COMMAND_END}", Kind.ACCENT)}


def _parse_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


LATEX_FUNCTIONS = _parse_words(
    "arccos arcsin arctan cos cosh cot coth csc deg det dim exp gcd hom inf ker lg lim liminf limsup ln log max min Pr "
    "sec sin sinh sup tan tanh"
)
FUNCTIONS = LATEX_FUNCTIONS | _parse_words("arg mod tr Tr diag sgn supp Re Im Var Cov erf argmax argmin lcm Hom Aut")
COMMON_WORDS = _parse_words(  # neither products of variables nor the names of operators
    "all an and any are as at be but by can do for has how if iff in is it its let may no nor not now of on one or our "
    "out see set so the to two use was we who why each every from given have into over since some such than that then "
    "thus under when where which while with de des du el en es est et il la le les los par por que se si un une das "
    "dem den der die ein für ist mit sei und von zu"
)
_TEXT_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "{}$&#%_"}
    | {"\\": "\\textbackslash{}", "^": "\\textasciicircum{}", "~": "\\textasciitilde{}", "\x00": "", "\x01": ""}
)


def escape_text(text: str) -> str:
    """Return `text` as the argument of `\\text`."""
    return text.translate(_TEXT_ESCAPES)
