import random
import re
import sysconfig
from pathlib import Path

import pytest

from finepdfs_assets.inference.text_quality import is_plainly_intact, score_document, score_texts
from finepdfs_assets.settings import Settings
from tests.stages.extract.route.pages import HINDI, PROSE

TEXTS = PROSE | {"Hindi": HINDI}
SPACED_LANGUAGES = [language for language in TEXTS if language not in ("Chinese", "Japanese", "Korean")]
DAMAGES = {
    "split": lambda word: f"{word[:2]} {word[2:]} ",
    "fused": lambda word: word,
    "lost letter": lambda word: f"{word[:1]}{word[2:]} ",
    "debris": lambda word: f"{word} ~.;i' ",
}
THRESHOLDS = Settings().quality


def damage_text(text, name, step=2):
    return "".join(f"{word} " if index % step else DAMAGES[name](word) for index, word in enumerate(text.split()))


@pytest.mark.parametrize("language", TEXTS)
def test_sound_text_can_enter_edu(language):
    assert score_document([TEXTS[language]]) >= THRESHOLDS.edu_min_extraction_quality


@pytest.mark.parametrize("language", SPACED_LANGUAGES)
@pytest.mark.parametrize("name", DAMAGES)
def test_damage_lowers_score(language, name):
    sound, damaged = score_texts([TEXTS[language], damage_text(TEXTS[language], name)])
    assert damaged < sound


@pytest.mark.parametrize("name", DAMAGES)
def test_score_falls_with_amount_of_damage(name):
    sound, light, heavy = score_texts(
        [PROSE["English"], *(damage_text(PROSE["English"], name, step) for step in (9, 2))]
    )
    assert sound > light > heavy and heavy < sound - 0.2


@pytest.mark.parametrize("language", ["English", "Russian", "Greek", "Chinese"])
def test_wrong_map_is_garbled(language):
    text = re.sub(r"\w", lambda match: chr(ord(match[0]) + 3), PROSE[language])
    assert score_document([text]) < 0.3


def test_tables_formulas_and_code_are_not_penalised():
    table = "\n".join(f"| XK-{index} | {index * 3.7:.1f} | n/a | ±{index}% |" for index in range(40))
    formulas = r"Let $\sum_{i=1}^{n} x_i^{2}$ be finite." + "\n\n$$\\frac{\\partial u}{\\partial t}=\\nabla^{2}u$$\n\n"
    code = (Path(sysconfig.get_path("stdlib")) / "http" / "cookies.py").read_text("utf-8")
    parts = [table, formulas * 10, code, f"```\n{code}\n```"]
    assert min(score_texts([*parts, *(f"{PROSE['German']}\n\n{part}" for part in parts)])) > 0.8


def test_damage_at_either_end_of_long_text_is_found():
    sound, damaged = (
        " ".join(text for _ in range(40)) for text in (PROSE["English"], damage_text(PROSE["English"], "split"))
    )
    assert max(score_texts([f"{sound} {damaged}", f"{damaged} {sound}"])) < score_document([sound]) - 0.1


def test_any_text_has_a_score_in_range():
    rng = random.Random(0)
    alphabet = "ab \n|$`\\-0é中\u0301\u200d\ud800\U0001d400\U0010ffff\0"
    texts = ["", "a", "7" * 99, "x" * 50_000, "$" * 50_000, "\n|" * 50_000, "\u0301" * 99]
    texts += ["".join(rng.choices(rng.sample(alphabet, 4), k=rng.randrange(300))) for _ in range(200)]
    assert all(0 <= score <= 1 for score in score_texts(texts))


def test_one_fragment_for_each_paragraph_is_garbled():
    text = "\n\n".join(damage_text(PROSE["English"] * 3, "split", 3).split())
    assert score_document([text]) < THRESHOLDS.min_extraction_quality


def test_screening_accepts_intact_prose_and_no_text_that_scores_badly():
    texts = [damage_text(text, name, step) for text in TEXTS.values() for name in DAMAGES for step in (2, 6)]
    texts += [" ".join(PROSE["English"]), PROSE["English"].replace(" ", "\n")]
    assert is_plainly_intact(PROSE["English"])
    assert all(score > 0.7 for score in score_texts([*filter(is_plainly_intact, texts)]))
