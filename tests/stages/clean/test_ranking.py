import numpy as np
import pytest

from finepdfs_assets.stages.clean.features import Features, hash_prefix
from finepdfs_assets.stages.clean.ranking import Examples, build_seed_examples, fit_ranker, load_seed_texts
from tests.stages.clean.texts import generate_paragraph

DIMENSIONS = 4
SPAM_TEXTS = [f"zorblax quuxify wibblet {generate_paragraph(-seed, 3)}" for seed in range(1, 21)]


def build_features(texts):
    """Return features with zero embeddings, so that only the words determine a score."""
    words = [hash_prefix(text)[0] for text in texts]
    return Features(
        np.zeros((len(texts), DIMENSIONS), np.float32),
        np.zeros(len(texts)),
        np.concatenate([np.zeros(0, np.uint16), *words]),
        np.array(list(map(len, words)), int),
    )


def fit_on_texts(reviewed_spam, unlabelled):
    seed_count = len(load_seed_texts("ads") + load_seed_texts("useful"))
    seeds = build_seed_examples(np.zeros((seed_count, DIMENSIONS), np.float32))
    return fit_ranker(Examples(build_features(reviewed_spam), build_features([])), seeds, build_features(unlabelled))


def test_reviewed_spam_ranks_similar_unlabelled_texts_first_and_the_fit_is_deterministic():
    unlabelled = SPAM_TEXTS[5:] + [generate_paragraph(seed + 100) for seed in range(300)]
    ranker = fit_on_texts(SPAM_TEXTS[:5], unlabelled)
    scores = ranker.predict_scores(build_features(unlabelled))
    assert scores[:15].min() > scores[15:].max()
    assert np.array_equal(ranker.weights, fit_on_texts(SPAM_TEXTS[:5], unlabelled).weights)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reviewed_spam", [[], [""], SPAM_TEXTS[:1]])
@pytest.mark.parametrize("unlabelled", [[], ["", "-"]])
def test_empty_groups_and_texts_without_words_give_valid_scores(reviewed_spam, unlabelled):
    scores = fit_on_texts(reviewed_spam, unlabelled).predict_scores(build_features(["", "unseenword", *SPAM_TEXTS]))
    assert np.all((scores > 0) & (scores < 1))
