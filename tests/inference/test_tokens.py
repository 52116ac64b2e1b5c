"""Token counts equal those of the `tokenizers` library."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.tokens import find_tokenizer, load_token_counter

pytestmark = pytest.mark.extras  # the `models` extra holds tokenizers back
GPT2 = "openai-community/gpt2"
EDGE_CASE_STRINGS = [
    " ",
    "  ",
    "\n\n",
    "\xa0",
    "'s",
    "'LL",
    "the",
    "1999",
    "²",
    "<|endoftext|>",
    "\0",
    "e\u0301",
    "中文",
    "😀",
]


@pytest.fixture(scope="module")
def reference():
    tokenizer = Tokenizer.from_file(str(find_tokenizer(GPT2).path / "tokenizer.json"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(EDGE_CASE_STRINGS) | st.text(max_size=4), max_size=20).map("".join))
def test_gpt2_counts_are_exact(reference, text):
    assert load_token_counter(GPT2)(text) == len(reference.encode(text, add_special_tokens=False))


@pytest.mark.parametrize("kind", ["bpe", "wordpiece"])
def test_saved_truncation_and_padding_are_ignored(tmp_path, kind):
    specification = json.loads((find_tokenizer(GPT2).path / "tokenizer.json").read_bytes())
    if kind == "wordpiece":
        model = {"type": "WordPiece", "vocab": {"[UNK]": 0, "the": 1}, "unk_token": "[UNK]"}
        model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
        specification = {"version": "1.0", "added_tokens": [], "model": model, "pre_tokenizer": {"type": "Whitespace"}}
    specification["truncation"] = {"max_length": 8, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    padding = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    (tmp_path / "tokenizer.json").write_text(json.dumps(specification | {"padding": padding}))
    count_tokens = load_token_counter(str(tmp_path))
    assert (count_tokens(" the" * 50), count_tokens(" the")) == (50, 1)


def test_missing_tokenizer_error_names_setting(tmp_path):
    with pytest.raises(FinepdfsError, match=r"output\.tokenizer"):
        load_token_counter(str(tmp_path))
