import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.inference.embedding import get_embedder_identity, load_embedder
from finepdfs_assets.inference.embedding_tokens import load_vocabulary
from finepdfs_assets.settings.quality import QualitySettings
from finepdfs_assets.stages.quality.models import EDU_COLUMN, resolve_scorers, score_texts
from tests.stages.quality.texts import ADVERT, LESSON, SPAM, USEFUL

DEFAULT_SETTINGS = QualitySettings()


def score_text(text, language="eng_Latn"):
    return score_texts(resolve_scorers(DEFAULT_SETTINGS, language)[EDU_COLUMN], [text], language)[0]


@pytest.mark.parametrize("name", SPAM)
def test_spam_scores_below_threshold(name):
    assert max(score_text(SPAM[name])) < DEFAULT_SETTINGS.english_min_score


@pytest.mark.parametrize("name", USEFUL)
def test_plain_documents_pass_filter(name):
    assert max(score_text(USEFUL[name])) >= DEFAULT_SETTINGS.english_min_score


@pytest.mark.parametrize("language", LESSON)
def test_lesson_scores_higher_than_advertisement(language):
    assert score_text(LESSON[language], language)[0] > score_text(ADVERT[language], language)[0] + 0.5


def test_markdown_and_formula_markup_do_not_change_score():
    table = "\n\n## Results\n\n| Plant | Height |\n|---|---|\n| Bean | 12 |\n\n```\nheight\n```\n"
    marked = LESSON["eng_Latn"] + table + r"So $\mathbf{h}_{2}=\alpha$ holds."
    assert score_text(marked) == score_text(LESSON["eng_Latn"] + " Results Plant Height Bean 12 height So h2=α holds.")


def test_admissions_brochure_ranks_below_lecture_notes():
    brochure = (
        "# Graduate programmes\n\nOur school offers a wide range of degrees in education, science and mathematics, "
        "taught through lectures, seminars and tutorials. Students may study full-time or part-time. Applicants need "
        "a bachelor's degree and two references. Apply by 1 March. Tuition fees are payable each semester."
    )
    notes = (
        "# Limits\n\nA sequence converges if its terms come arbitrarily close to one number. For example, $1/n$ "
        "converges to 0: given any positive distance, we can choose $n$ so large that every later term is nearer. "
        "Exercise: show that a sequence cannot have two different limits."
    )
    assert score_text(notes)[0] > score_text(brochure)[0]


def test_file_with_only_linear_weights_loads_and_scores_linearly(tmp_path):
    weights = np.zeros(load_vocabulary().size + load_embedder().dimensions + 3, np.float16)
    weights[-3:] = 1, 0, 0.5  # the piece count, the distinct piece count and the bias
    np.savez_compressed(tmp_path / "own.npz", embedding=get_embedder_identity(), quality=weights)
    files = resolve_scorers(QualitySettings(edu_model=str(tmp_path / "own.npz")), "eng_Latn")[EDU_COLUMN]
    assert score_texts(files, ["the the the"], "eng_Latn") == [[pytest.approx(np.log(4) - 6 + 1.5, abs=1e-4)]]


def test_last_chunk_is_scored_above_10000_characters():
    top, bottom = (SPAM["casino"] * 20)[:10_000], (LESSON["eng_Latn"] * 50)[:10_000]
    assert len(score_text(top)) == 1
    assert len(score_text(top + "x")) == 2
    assert score_text(top + USEFUL["table"] + bottom) == score_text(top) + score_text(bottom)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text(st.characters()))
def test_any_text_has_score_and_embedding(text):
    assert 0 <= score_text(text)[0] < 6
    assert round(float(np.linalg.norm(load_embedder().embed_texts([text]))), 4) in (0, 1)


@pytest.mark.parametrize("language", ["deu_Latn", "cmn_Hani"])
def test_embeddings_match_subjects_across_languages(language):
    embed_texts = load_embedder().embed_texts
    similarity = (
        embed_texts([LESSON[language], ADVERT[language]]) @ embed_texts([LESSON["eng_Latn"], ADVERT["eng_Latn"]]).T
    )
    assert similarity.argmax(axis=1).tolist() == [0, 1]


def test_long_text_embedding_covers_all_parts():
    lesson, advert, combined = load_embedder().embed_texts(
        [LESSON["eng_Latn"], ADVERT["eng_Latn"], ADVERT["eng_Latn"] * 100 + LESSON["eng_Latn"] * 100]
    )
    assert min(combined @ lesson, combined @ advert) > lesson @ advert + 0.1
    assert load_embedder().embed_texts([]).shape == (0, len(combined))
