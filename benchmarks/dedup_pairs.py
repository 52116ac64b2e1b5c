"""Generates pairs of documents with a known Jaccard similarity over 5-grams of words."""

import random

import numpy as np

from finepdfs_assets.stages.dedup.minhash import MinHasher

# Letters, word lengths, and the word separator. The lengths' means are those that jieba (1.8) and PyThaiNLP
# (3.8, without marks) find in the Universal Declaration of Human Rights.
ALPHABETS = {
    "English": ("abcdefghijklmnopqrstuvwxyz", (2, 3, 4, 5, 7, 9), " "),
    "Russian": ("абвгдежзиклмнопрстуфхцчшщыэюя", (2, 4, 5, 6, 8, 11), " "),
    "Chinese": ("".join(map(chr, range(0x4E00, 0x5600))), (1, 1, 2, 2, 3), ""),
    "Thai": ("กขคงจฉชซญดตถทธนบปผฝพฟภมยรลวศษสหอฮะาเแโใไ", (2, 3, 4, 4, 6), ""),
}


def generate_words(language: str, count: int, rng: random.Random) -> list[str]:
    letters, lengths, _ = ALPHABETS[language]
    return ["".join(rng.choices(letters, k=rng.choice(lengths))) for _ in range(count)]


def generate_similar_pair(vocabulary: list[str], jaccard: float, rng: random.Random) -> tuple[list[str], list[str]]:
    """Return a document, and a copy with words or passages replaced until the similarity is `jaccard`."""
    first = rng.choices(vocabulary, k=rng.randrange(400, 900))
    second, shingle_count = list(first), len(first) - 4
    passage_length = rng.choice((1, 1, 8))
    changed_shingles: set[int] = set()
    while (shingle_count - len(changed_shingles)) / (shingle_count + len(changed_shingles)) > jaccard + 0.008:
        start = rng.randrange(len(first) - passage_length)
        second[start : start + passage_length] = rng.choices(vocabulary, k=passage_length)
        changed_shingles.update(range(max(0, start - 4), min(shingle_count, start + passage_length)))
    return first, second


def measure_match_rate(
    hasher: MinHasher, language: str, vocabulary: list[str], jaccard: float, pair_count: int
) -> float:
    rng, separator = random.Random(7), ALPHABETS[language][2]
    match_count = 0
    for _ in range(pair_count):
        signatures = [
            hasher.compute_signature(separator.join(words)) for words in generate_similar_pair(vocabulary, jaccard, rng)
        ]
        first, second = hasher.compute_buckets(np.array(signatures))
        match_count += bool((first == second).any())
    return match_count / pair_count
