import numpy as np
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.clean import CleanSettings
from finepdfs_assets.stages.clean import embedders
from finepdfs_assets.stages.clean.buckets import fit_buckets
from finepdfs_assets.stages.clean.cores import compute_wilson_interval, draw_core
from finepdfs_assets.stages.clean.embedders import embed_texts, get_embedding_identity
from finepdfs_assets.stages.clean.features import hash_prefix

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.extras
def test_sentence_transformers_puts_the_prompt_before_each_text():
    pytest.importorskip("sentence_transformers")
    prompt = Settings(profile="finepdfs").clean.document_prompt
    plain, prompted = (
        CleanSettings(embedding_model=MINILM),
        CleanSettings(embedding_model=MINILM, embedding_prompt=prompt),
    )
    texts = ["Cats hunt mice.", "A kitten chases a rat.", "Interest rates rose. " * 5000]
    vectors = embed_texts(texts, prompted)
    assert np.allclose(vectors, embed_texts([f"title: none | text: {text}" for text in texts], plain), atol=1e-4)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    assert get_embedding_identity(plain) != get_embedding_identity(prompted)


@pytest.mark.extras
def test_input_is_cut_for_a_tokenizer_that_declares_no_limit(tmp_path, monkeypatch):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    model = sentence_transformers.SentenceTransformer(str(embedders._find_model_files(MINILM).path))
    model.max_seq_length = 10**9
    model.save(str(tmp_path))
    monkeypatch.setattr(embedders, "MAX_INPUT_TOKENS", 32)
    prefix = "a b " * 20  # 40 tokens, in fewer characters than are read
    vectors = embed_texts([prefix + "cats", prefix + "interest rates"], CleanSettings(embedding_model=str(tmp_path)))
    assert np.allclose(*vectors, atol=1e-5)


def test_multimodal_model_without_torchvision_is_rejected_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(embedders, "find_spec", lambda name: None if name == "torchvision" else name)
    (tmp_path / "config.json").write_text('{"model_type": "embedding_gemma2"}')
    with pytest.raises(FinepdfsError, match="torchvision"):
        get_embedding_identity(CleanSettings(embedding_model=str(tmp_path)))


@pytest.mark.extras
def test_directory_without_a_model_is_rejected_before_any_work(tmp_path):
    with pytest.raises(FinepdfsError, match=r"clean\.embedding_model"):
        get_embedding_identity(CleanSettings(embedding_model=str(tmp_path)))


def test_fine_buckets_nest_in_coarse_buckets_and_separate_topics():
    rng = np.random.default_rng(0)
    topics = rng.integers(4, size=4000)
    vectors = (np.eye(16)[topics] + rng.normal(0, 0.05, (4000, 16))).astype(np.float32)
    buckets = fit_buckets(vectors[:1000], len(vectors), 64, 2048)
    coarse, fine = buckets.assign_vectors(vectors)
    assert 1 < len(buckets.coarse) < len(buckets.fine) <= 20
    assert np.array_equal(buckets.parents[fine], coarse)
    assert all(len(set(topics[fine == bucket])) == 1 for bucket in set(fine))


def test_identical_vectors_make_one_coarse_bucket():
    assert len(fit_buckets(np.zeros((900, 8), np.float32), 900, 64, 2048).coarse) == 1


@pytest.mark.parametrize(
    ("text", "same", "other"),
    [
        ("Cheap  WATCHES, cheap!", "watches cheap", "cheap matches"),
        ("Купите часы", "часы купите", "купите сыр"),
        ("安い時計", "安い時計 安い時計", "計時い安"),
        ("", " - ", "a"),
    ],
)
def test_words_are_hashed_in_any_script(text, same, other):
    first, second, third = (hash_prefix(text)[0].tolist() for text in (text, same, other))
    assert first == second != third


def test_wilson_interval_matches_reference_values():
    assert compute_wilson_interval(126, 128) == pytest.approx((0.9448, 0.9957), abs=1e-4)


def test_core_sample_is_independent_of_member_order():
    members = [f"{number:03}" for number in range(200)]
    core = draw_core("bucket", "eng_Latn", 0.95, members, 20)
    assert core == draw_core("bucket", "eng_Latn", 0.95, reversed(members), 20)
    assert len(set(core.sample)) == 20 and max(core.sample) > "100" > min(core.sample)
