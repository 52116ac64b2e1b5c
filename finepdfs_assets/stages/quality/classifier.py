"""A transformers model with one output, such as the published edu classifiers."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from math import ceil
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from finepdfs_assets.errors import FinepdfsError, get_first_line
from finepdfs_assets.stages.quality.chunks import CHUNK_CHARACTERS, Chunk

MAX_TOKENS = 2048
PADDING_MULTIPLE_TOKENS = 256
MAX_WORD_TOKENS = 30
BATCH_TOKENS_BY_DEVICE = {"cuda": 32_768, "cpu": 2048}


class Classifier:
    def __init__(self, directory: Path) -> None:
        logging.disable_progress_bar()
        logging.set_verbosity_error()
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        use_bfloat16 = self._device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        try:
            tokenizer = AutoTokenizer.from_pretrained(directory)
            self._tokenizer = tokenizer.backend_tokenizer
            model, loading_info = AutoModelForSequenceClassification.from_pretrained(
                directory, dtype=torch.bfloat16 if use_bfloat16 else torch.float32, output_loading_info=True
            )
        except Exception as error:
            raise FinepdfsError(f"Can't load the classifier in {directory} ({get_first_line(error)}).") from error
        if loading_info["missing_keys"]:  # transformers would fill them with random numbers
            raise FinepdfsError(
                f"The classifier in {directory} has no weights for {min(loading_info['missing_keys'])}."
            )
        self._model = model.to(self._device).eval()
        max_positions = getattr(model.config, "max_position_embeddings", MAX_TOKENS)
        self._max_tokens = min(MAX_TOKENS, tokenizer.model_max_length, max_positions)
        self._pad_token_id = tokenizer.pad_token_id or 0
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        probe = self._tokenizer.encode("a")
        word_indices = [index for index, is_special in enumerate(probe.special_tokens_mask) if not is_special]
        self._prefix_ids, self._suffix_ids = probe.ids[: word_indices[0]], probe.ids[word_indices[-1] + 1 :]

    def score(self, chunks: Sequence[Chunk], is_english: bool) -> list[float]:
        """Return raw logits. A batch's shape depends only on the chunk, so its score is independent of other chunks."""
        pending_batches: dict[tuple[int, bool], dict[int, list[int]]] = defaultdict(dict)
        scores: dict[int, float] = {}
        with ThreadPoolExecutor(torch.get_num_threads()) as executor:  # one thread cannot keep up with a GPU
            for index, ids in enumerate(executor.map(self.encode_chunk, chunks)):
                length = min(
                    ceil(max(len(ids), 1) / PADDING_MULTIPLE_TOKENS) * PADDING_MULTIPLE_TOKENS, self._max_tokens
                )
                shape = length, len(ids) == length  # a batch with no padding uses another kernel
                pending_batches[shape][index] = ids
                if len(pending_batches[shape]) == self._get_batch_size(length):
                    scores |= self._compute_logits(pending_batches.pop(shape), length)
        for (length, _), batch in pending_batches.items():
            scores |= self._compute_logits(batch, length)
        return [scores[index] for index in range(len(chunks))]

    def encode_chunk(self, chunk: Chunk) -> list[int]:
        """Return the ids of as many whole words as fit, from the start or the end, between the special tokens."""
        text, token_budget = chunk.text, self._max_tokens - len(self._prefix_ids) - len(self._suffix_ids)
        (encoding,) = self._tokenizer.encode_batch([text], add_special_tokens=False)
        ids = encoding.ids
        if len(ids) > token_budget or len(text) == CHUNK_CHARACTERS:
            ids = ids[-token_budget:] if chunk.from_end else ids[:token_budget]
            spans = encoding.offsets[-token_budget:] if chunk.from_end else encoding.offsets[:token_budget]
            cut_indices = range(1, len(ids))
            for cut_index in islice(cut_indices if chunk.from_end else reversed(cut_indices), MAX_WORD_TOKENS):
                if any(map(str.isspace, text[spans[cut_index - 1][1] : spans[cut_index][0] + 1])):
                    ids = ids[cut_index:] if chunk.from_end else ids[:cut_index]
                    break
        return [*self._prefix_ids, *ids, *self._suffix_ids]

    def _get_batch_size(self, length: int) -> int:
        return BATCH_TOKENS_BY_DEVICE[self._device] // length

    @torch.inference_mode()
    def _compute_logits(self, batch: dict[int, list[int]], length: int) -> dict[int, float]:
        rows = list(islice(cycle(batch.values()), self._get_batch_size(length)))
        ids = torch.tensor([row + [self._pad_token_id] * (length - len(row)) for row in rows])
        mask = torch.arange(length) < torch.tensor([[len(row)] for row in rows])
        outputs = self._model(input_ids=ids.to(self._device), attention_mask=mask.long().to(self._device))
        return dict(zip(batch, outputs.logits[:, 0].float().tolist(), strict=False))
