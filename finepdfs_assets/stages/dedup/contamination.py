"""Finds documents that quote an evaluation text, by n-gram overlap."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.dedup import DecontaminateSettings
from finepdfs_assets.stages.dedup.evaluation_texts import read_evaluation_texts
from finepdfs_assets.stages.dedup.shingles import hash_phrases
from finepdfs_assets.stages.dedup.words import Hashes

MIN_QUOTED_WORDS = 8
"""A text shorter than `decontaminate.ngram` matches if it is quoted in full and has at least this many words."""

_WORD = re.compile(r"[^\s\u0e00-\u109f\u1780-\u17ff\u3000-\u9fff]+|\S")  # a character, in scripts without spaces
_PREFILTER_MASK = np.uint64((1 << 26) - 1)


class _PhraseIndex:
    """Maps the hashes of phrases of `word_count` words to the indices of the texts that contain them."""

    def __init__(self, word_count: int, hashes_by_text: dict[int, Hashes]) -> None:
        self._word_count = word_count
        hashes = np.concatenate([np.empty(0, np.uint64), *hashes_by_text.values()])
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._text_indices = np.repeat(
            np.array(list(hashes_by_text), np.int32), [len(text_hashes) for text_hashes in hashes_by_text.values()]
        )[order]
        self._prefilter = np.zeros(int(_PREFILTER_MASK) + 1, np.bool_)  # avoids most binary searches
        self._prefilter[hashes & _PREFILTER_MASK] = True

    def count_shared_phrases(self, text: str) -> dict[int, int]:
        """Return evaluation text index -> the number of its phrases that `text` contains."""
        if not len(self._hashes):
            return {}
        text_hashes = hash_phrases(text, self._word_count)
        text_hashes = np.unique(text_hashes[self._prefilter[text_hashes & _PREFILTER_MASK]])
        starts, ends = np.searchsorted(self._hashes, text_hashes), np.searchsorted(self._hashes, text_hashes, "right")
        matches = [
            self._text_indices[start:end] for start, end in zip(starts[starts < ends], ends[starts < ends], strict=True)
        ]
        if not matches:
            return {}
        text_indices, counts = np.unique(np.concatenate(matches), return_counts=True)
        return dict(zip(text_indices.tolist(), counts.tolist(), strict=True))


class EvaluationIndex:
    def __init__(self, named_texts: Iterable[tuple[str, str]], ngram: int) -> None:
        self._names: list[str] = []
        long_texts: dict[int, Hashes] = {}
        short_texts: dict[int, Hashes] = {}
        for name, text in named_texts:
            if len(text) <= MIN_QUOTED_WORDS:
                continue
            for word_count, group in ((ngram, long_texts), (MIN_QUOTED_WORDS, short_texts)):
                if len(hashes := hash_phrases(text, word_count)):
                    group[len(self._names)] = np.unique(hashes)
                    self._names.append(name)
                    break
        self._long_index = _PhraseIndex(ngram, long_texts)
        self._short_index = _PhraseIndex(MIN_QUOTED_WORDS, short_texts)
        self._short_phrase_counts = {text_index: len(hashes) for text_index, hashes in short_texts.items()}

    def find_quoted_text(self, text: str) -> str | None:
        """Return the name of the quoted evaluation text that shares most phrases with `text`, or None."""
        shared_counts = self._count_quoted_phrases(text)
        return self._names[max(shared_counts, key=shared_counts.__getitem__)] if shared_counts else None

    def locate_quotation(self, text: str) -> tuple[int, int]:
        """Return the offsets of the first words that match the text that `find_quoted_text` names.

        Hashes have no offsets, so each end is found by binary search over word boundaries.
        """
        shared_counts = self._count_quoted_phrases(text)
        text_index = max(shared_counts, key=shared_counts.__getitem__)

        def is_match(start: int, end: int) -> bool:
            index = self._short_index if text_index in self._short_phrase_counts else self._long_index
            count = index.count_shared_phrases(text[start:end]).get(text_index, 0)
            return count >= self._short_phrase_counts.get(text_index, 1)

        spans = [match.span() for match in _WORD.finditer(text)]
        end = spans[bisect_left(spans, True, hi=len(spans) - 1, key=lambda span: is_match(0, span[1]))][1]
        return spans[bisect_left(spans, True, lo=1, key=lambda span: not is_match(span[0], end)) - 1][0], end

    def _count_quoted_phrases(self, text: str) -> dict[int, int]:
        return self._long_index.count_shared_phrases(text) or {
            text_index: count
            for text_index, count in self._short_index.count_shared_phrases(text).items()
            if count == self._short_phrase_counts[text_index]
        }


@lru_cache(maxsize=1)
def load_evaluation_index(settings: DecontaminateSettings, identity: str) -> EvaluationIndex:
    """Load and cache the index. `identity` is in the cache key, so that changed files are read again."""
    return EvaluationIndex(read_evaluation_texts(settings.texts or ""), settings.ngram)


def validate_evaluation_texts(location: str) -> None:
    """Raise `FinepdfsError` if a file at `location` is unreadable, or if no text is long enough to match."""
    has_usable_text = False
    for _, text in read_evaluation_texts(location):
        has_usable_text = has_usable_text or len(hash_phrases(text, MIN_QUOTED_WORDS)) > 0
    if not has_usable_text:
        raise FinepdfsError(f"decontaminate.texts={location} contains no text of {MIN_QUOTED_WORDS} words or more.")
