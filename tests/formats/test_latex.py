import pytest

from finepdfs_assets.formats.latex import normalize_delimiters, reduce_formulas, remove_formulas
from finepdfs_assets.stages.dedup.shingles import hash_phrases
from finepdfs_assets.stages.language.prose import extract_prose
from finepdfs_assets.stages.quality.features import extract_features


@pytest.mark.parametrize(
    "text", ["It costs $5, or $7.50 with tax.", "US$5 to US$6", r"Type \$HOME\$ here", "| $ | 12 | $ | 14 |"]
)
def test_dollar_signs_that_are_not_delimiters_are_kept(text):
    assert remove_formulas(text) == reduce_formulas(text) == normalize_delimiters(text) == text


def test_removal_keeps_the_words_inside_formulas():
    text = r"Sei $\alpha\in\mathbb{R}$ und" + "\n\n" + r"$$f(x)=0\text{ für alle }x \tag{1}$$"
    assert remove_formulas(text).split() == ["Sei", "und", "für", "alle"]


def test_reduction_gives_the_symbols_without_commands():
    text = r"Then $m_{0}c^{2}$ and $$\frac{\alpha}{2}=\sin\mathbf{x}\begin{cases}a&b\end{cases}$$"
    assert " ".join(reduce_formulas(text).split()) == "Then m0c2 and α 2= sin x a b"


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (r"Let \( x^2 \) be", "Let $x^2$ be"),
        ("So\n\\[\na = b\n\\]\nholds", "So\n\n$$a = b$$\n\nholds"),
        (r"So $$a=b \quad (3)$$ holds", "So\n\n$$a=b \\tag{3}$$\n\nholds"),
        (r"\[ a \\[2pt] b_1 \]", r"$$a \\[2pt] b_1$$"),
        (r"\begin{equation} a=b \end{equation}", "$$a=b$$"),
        (r"| \[a=b\] | 1 |", "| $a=b$ | 1 |"),
        (r"See \[12\] and `\(x\)`", r"See \[12\] and `\(x\)`"),
        ("```\nsed 's/\\(a\\)/b/'\n```", "```\nsed 's/\\(a\\)/b/'\n```"),
    ],
)
def test_vision_model_delimiters_are_unified(response, expected):
    assert normalize_delimiters(response) == expected


@pytest.mark.parametrize("unit", ["$a ", "$$ $", r"\( ", r"\[ ", r"\begin{equation}", " ", "$\\"])
def test_unclosed_delimiters_do_not_cause_backtracking(unit):
    text = "\\" + unit * 100_000 + "x"
    assert remove_formulas(text).endswith("x")
    assert normalize_delimiters(text).endswith("x")


def test_markup_does_not_affect_language_identification_deduplication_or_scores():
    formula = r"$\mathbf{x}_{i}\leq\frac{\alpha}{2}$"
    assert extract_prose(f"Es gilt {formula} hier") == "Es gilt hier"
    marked, plain = (f"The bound {text} holds for every index of the sequence" for text in (formula, "xi α 2"))
    assert hash_phrases(marked, 5).tolist() == hash_phrases(plain, 5).tolist() != []
    assert extract_features(marked).columns.tolist() == extract_features(plain).columns.tolist()
