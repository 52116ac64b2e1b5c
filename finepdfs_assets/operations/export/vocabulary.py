"""Chooses the end-of-document token and the width of a token id."""

import json
from dataclasses import dataclass

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.hub import pin_model_name
from finepdfs_assets.inference.revisions import call_at_commits
from finepdfs_assets.inference.tokens import get_tokenizer_path, load_tokenizer
from finepdfs_assets.pipeline.model_revisions import load_commits

OPTION_NAME = "--tokenizer"
EOS_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "<|end▁of▁sentence|>", "<｜end▁of▁sentence｜>", "<eos>", "</s>")
"""The end-of-document tokens of base models. The first that a tokenizer has as an added token is the default."""


@dataclass(frozen=True)
class Vocabulary:
    name: str
    """As the user wrote it. nanotron compares it with the tokenizer of its config."""
    tokenizer: str
    """With the commit at which the corpus counted its tokens."""
    eos_id: int
    token_bytes: int

    @property
    def dtype(self) -> str:
        return f"<u{self.token_bytes}"


def load_vocabulary(corpus: Corpus, name: str, eos_token: str | None) -> Vocabulary:
    tokenizer = call_at_commits(load_commits(corpus), pin_model_name, name)
    load_tokenizer(tokenizer, OPTION_NAME)  # validates the file
    specification = json.loads(get_tokenizer_path(tokenizer, OPTION_NAME).read_bytes())
    entries = specification["model"]["vocab"]
    added_ids = {token["content"]: token["id"] for token in specification.get("added_tokens", ())}
    model_ids = entries if isinstance(entries, dict) else {piece: index for index, (piece, _) in enumerate(entries)}
    ids = model_ids | added_ids
    eos_token = eos_token or next((token for token in EOS_TOKENS if token in added_ids), None)
    if eos_token not in ids:
        problem = f"has no token {eos_token}" if eos_token else "has no known end-of-document token"
        raise FinepdfsError(f"The tokenizer {name} {problem}. Name one of its tokens with --eos-token.")
    return Vocabulary(name, tokenizer, ids[eos_token], 2 if max(ids.values()) < 2**16 else 4)
