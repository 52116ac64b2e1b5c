import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.pipeline import language_shards
from finepdfs_assets.stages.quality.edu import compute_cutoff
from finepdfs_assets.stages.quality.linear import LinearScorer, count_features
from tests.stages.quality.texts import ADVERT, LESSON, SPAM, USEFUL
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_rows, write_jsonl

NO_OCR = {"ocr.engine": "none"}


def write_source(path, texts):
    return write_jsonl(path, [{"id": name, "text": text} for name, text in texts.items()])


def test_filter_drops_spam_and_new_threshold_reuses_scores(build, tmp_path):
    corpus = tmp_path / "corpus"
    context = build(
        corpus, write_source(tmp_path / "a.jsonl", SPAM | USEFUL | {"german": ADVERT["deu_Latn"]}), **NO_OCR
    )
    assert {row["id"] for row in read_rows(corpus)} == {*USEFUL, "german"}
    assert get_balanced_status(corpus).dropped == {"low_quality": len(SPAM)}
    (ledger,) = context.corpus.get_manifest("quality_scores", "eng_Latn").get_files("ledger")
    assert all("english_min_score 0.5" in row["detail"] for row in context.corpus.read_table(ledger).to_pylist())
    assert all(row["fw_edu_scores"] and row["dclm_scores"] is None for row in read_rows(corpus))

    build(corpus, progress=(progress := RecordingProgress()), **{"quality.english_min_score": 0})
    assert (len(read_rows(corpus)), progress.counts["quality_scores.scored"]) == (len(SPAM) + len(USEFUL) + 1, 0)

    build(
        corpus,
        write_source(tmp_path / "b.jsonl", {"lesson": LESSON["eng_Latn"]}),
        progress=(progress := RecordingProgress()),
    )
    assert progress.counts["quality_scores.scored"] == 1


def test_emptied_language_does_not_affect_others(build, tmp_path):
    build(tmp_path / "corpus", write_source(tmp_path / "a.jsonl", SPAM | {"german": LESSON["deu_Latn"]}), **NO_OCR)
    assert [row["id"] for row in read_rows(tmp_path / "corpus", "edu")] == ["german"]
    assert get_balanced_status(tmp_path / "corpus").kept == 1


def test_edu_is_top_tenth_of_each_language(build, tmp_path, monkeypatch):
    monkeypatch.setattr(language_shards, "MAX_SHARD_DOCUMENT_COUNT", 20)
    texts = {f"english {n}": generate_prose(n, 5 + n % 20) for n in range(60)}
    texts |= {"lesson": LESSON["deu_Latn"], "advert": ADVERT["deu_Latn"], "digits": "1 2 3 4 5"}
    corpus = tmp_path / "corpus"
    context = build(corpus, write_source(tmp_path / "a.jsonl", texts), **NO_OCR, **{"output.test_share": 0.3})
    full, edu = read_rows(corpus), read_rows(corpus, "edu")
    english = sorted((row for row in full if row["language"] == "eng_Latn"), key=lambda row: -row["fw_edu_scores"][0])
    assert {row["id"] for row in edu} == {"lesson", *(row["id"] for row in english[:6])}
    assert all(row in full for row in edu)
    cutoff = context.corpus.get_manifest("edu_subset", "eng_Latn").summary["cutoff"]
    assert cutoff == english[5]["fw_edu_scores"][0]
    assert f"{cutoff:.3f}" in Path(corpus, "datasets/edu/README.md").read_text(encoding="utf-8")


def test_edu_min_score_limits_subset_without_scoring_again(build, tmp_path):
    corpus = tmp_path / "corpus"
    texts = {str(n): generate_prose(n, 5 + n) for n in range(10)} | {"lesson": LESSON["eng_Latn"]}
    build(corpus, write_source(tmp_path / "a.jsonl", texts), **NO_OCR)
    scores = sorted((max(row["fw_edu_scores"]) for row in read_rows(corpus)), reverse=True)
    for fraction, min_score, expected_count in [(1, scores[3], 4), (0.2, scores[3], 2), (1, scores[0] + 0.01, 0)]:
        overrides = {"quality.edu_share": fraction, "quality.edu_min_score": min_score}
        build(corpus, progress=(progress := RecordingProgress()), **overrides)
        edu_scores = sorted((max(row["fw_edu_scores"]) for row in read_rows(corpus, "edu")), reverse=True)
        assert edu_scores == scores[:expected_count]
        assert (len(read_rows(corpus)), progress.counts["quality_scores.scored"]) == (len(texts), 0)


def test_ties_keep_subset_size_and_are_independent_of_order(build, tmp_path, monkeypatch):
    monkeypatch.setattr(language_shards, "MAX_SHARD_DOCUMENT_COUNT", 8)
    words = LESSON["eng_Latn"].split()
    texts = {str(n): " ".join(random.Random(n).sample(words, len(words))) for n in range(30)}
    with (tmp_path / "constant.npz").open("wb") as stream:
        LinearScorer(np.append(np.zeros(count_features() - 1), 2)).save(stream)
    scorer = {"quality.edu_model": str(tmp_path / "constant.npz"), "quality.english_min_score": -10}
    for name, ordered in (("a", texts), ("b", dict(reversed(texts.items())))):
        build(
            tmp_path / name,
            write_source(tmp_path / f"{name}.jsonl", ordered),
            **NO_OCR,
            **scorer,
            **{"quality.edu_share": 0.5},
        )
    assert len({row["fw_edu_scores"][0] for row in read_rows(tmp_path / "a")}) == 1
    first, second = ([row["id"] for row in read_rows(tmp_path / name, "edu")] for name in "ab")
    assert (len(first), first) == (15, second)


@settings(derandomize=True)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=200), st.floats(0.001, 1))
def test_cutoff_selects_fraction_and_at_least_one_document(scores, fraction):
    cutoff = compute_cutoff(Counter(scores), fraction)
    assert 1 <= cutoff.tie_count <= scores.count(cutoff.score)
    assert cutoff.tie_count + sum(score > cutoff.score for score in scores) == pytest.approx(
        max(1, fraction * len(scores)), abs=0.501
    )
