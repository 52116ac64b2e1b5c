"""Normalisation, shingles and signatures."""

import random

import numpy as np
import pytest
from datasketch import MinHash
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.dedup_pairs import ALPHABETS, generate_words, measure_match_rate
from finepdfs_assets.settings.dedup import DedupSettings
from finepdfs_assets.stages.dedup import words
from finepdfs_assets.stages.dedup.minhash import MinHasher
from finepdfs_assets.stages.dedup.shingles import iter_shingle_hashes

HASHER = MinHasher(DedupSettings())


def list_shingles(text, compare_figures=True):
    return [value for piece in iter_shingle_hashes(text, 5, compare_figures) for value in piece.tolist()]


def have_common_bucket(hasher, first, second):
    buckets = hasher.compute_buckets(np.stack([hasher.compute_signature(first), hasher.compute_signature(second)]))
    return (buckets[0] == buckets[1]).any()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The café's menu, in 2019: soup!", "THE CAFE\u0301 S  menu\n\nin 7 | soup"),
        ("ΟΔΟΣ Ёлка Straße ｗｉｄｅ hy\xadphen", "οδος елка straße wide hyphen"),
        ("كَتَبَ الولد الدرس في ٢٠٢٠", "كتـــب الولد الدرس في 1999"),
        ("人人生而自由，在尊严和权利上一律平等。", "人人生而 自由在尊严\n和权利上一律平等"),
        ("มนุษย์ทั้งหลายเกิดมามีอิสระและเสมอภาคกัน", "มนุษย์ทั้งหลาย เกิดมามี\u200bอิสระและ\nเสมอภาคกัน"),
    ],
)
def test_case_accents_punctuation_and_spacing_are_ignored(first, second):
    assert list_shingles(first) == list_shingles(second) != []


def test_word_and_letter_order_changes_shingles():
    texts = ["one two three four five", "two one three four five", "neo two three four five", "on etwo three four five"]
    assert len({tuple(list_shingles(text)) for text in texts}) == len(texts)


@pytest.mark.parametrize("text", ["", " \n", "— … !", "only four words here", "\ud800"])
def test_text_without_shingles_has_no_signature(text):
    assert HASHER.compute_signature(text) is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "bc", "12", "中文", "ไทย", "é", "."]), min_size=40, max_size=200).map(" ".join))
def test_shingles_are_independent_of_chunk_size(text):
    expected = list_shingles(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "_CHUNK_CHARACTERS", 7)
        assert list_shingles(text) == expected


def test_batched_signature_equals_single_datasketch_update():
    text = " ".join(generate_words("English", 1500, random.Random(0)))
    sketch = MinHash(320, seed=1, hashfunc=lambda shingle: shingle & 0xFFFFFFFF, scheme="affine32")
    sketch.update_batch(list_shingles(text))
    assert np.array_equal(HASHER.compute_signature(text), sketch.hashvalues)


def test_stored_hashes_do_not_change():
    """If this fails, stored signatures no longer match new ones: increment the version of the `deduped` step."""
    signature = HASHER.compute_signature("Signatures are stored, 存储的签名必须保持稳定, and 12 34 must stay the same.")
    assert HASHER.compute_buckets(signature[None])[0, [0, 31]].tolist() == [3031666095583175914, 1356883214081131014]


@pytest.mark.parametrize("language", ALPHABETS)
def test_match_rate_depends_on_jaccard_similarity(language):
    vocabulary = generate_words(language, 3000, random.Random(1))
    assert measure_match_rate(HASHER, language, vocabulary, jaccard=0.85, pair_count=300) >= 0.99
    assert measure_match_rate(HASHER, language, vocabulary, jaccard=0.4, pair_count=300) <= 0.01


def test_long_unrelated_thai_texts_have_low_similarity():
    """With shingles of a few letters, any two long texts would share most of them."""
    rng = random.Random(2)
    vocabulary = generate_words("Thai", 300, rng)
    first, second = (set(list_shingles("".join(rng.choices(vocabulary, k=60_000)))) for _ in range(2))
    assert len(first & second) / len(first | second) < 0.01


def test_tables_that_differ_only_in_numbers_are_not_duplicates():
    rng = random.Random(3)
    items = generate_words("English", 40, rng)
    first, second = (
        "\n".join(f"| {item} | {rng.randrange(9999)} | {rng.randrange(9999)} |" for item in items) for _ in range(2)
    )
    assert not have_common_bucket(HASHER, first, second)
    assert have_common_bucket(MinHasher(DedupSettings(**DedupSettings.FINEPDFS)), first, second)
