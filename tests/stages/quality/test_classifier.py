"""The published classifiers' architecture, at a tiny size and with random weights."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

pytest.importorskip("torch")

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.quality import QualitySettings
from finepdfs_assets.stages.quality import models as scorer_models
from finepdfs_assets.stages.quality.chunks import Chunk, split_chunks
from finepdfs_assets.stages.quality.models import resolve_scorers
from tests.stages.quality.texts import LESSON
from tests.support import generate_prose, read_rows, run_finepdfs, write_jsonl

pytestmark = pytest.mark.extras
transformers = pytest.importorskip("transformers")
Classifier = pytest.importorskip("finepdfs_assets.stages.quality.classifier").Classifier


def save_classifier(directory, labels=1, head=True):
    tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    special_tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
    tokenizer.train_from_iterator(
        [generate_prose(0, 200)], trainers.BpeTrainer(vocab_size=90, special_tokens=special_tokens)
    )
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(directory)
    ids = {"pad_token_id": 0, "cls_token_id": 1, "bos_token_id": 1, "sep_token_id": 2, "eos_token_id": 2}
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1}
    config = transformers.ModernBertConfig(vocab_size=90, num_labels=labels, classifier_pooling="mean", **ids, **sizes)
    torch.manual_seed(0)
    model = transformers.ModernBertForSequenceClassification(config).eval()
    (model if head else model.model).save_pretrained(directory)
    return model, tokenizer


@pytest.fixture(scope="module")
def saved_classifier(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models") / "edu_eng_Latn"
    model, tokenizer = save_classifier(directory)
    return directory, Classifier(directory), model, tokenizer


def test_scores_are_raw_logits_independent_of_batch(saved_classifier):
    _, classifier, model, _ = saved_classifier
    chunks = [Chunk(generate_prose(n, size)) for n, size in enumerate([1, 30, 2, 9, 3, 0, 1])]
    batched_scores = classifier.score(chunks, True)
    with torch.inference_mode():
        unpadded = [model(torch.tensor([classifier.encode_chunk(chunk)])).logits.item() for chunk in chunks]
    assert batched_scores == pytest.approx(unpadded, abs=1e-4)
    assert batched_scores == pytest.approx([classifier.score([chunk], True)[0] for chunk in chunks], abs=1e-6)
    assert len(set(batched_scores)) == len(chunks)


def test_chunks_are_truncated_at_word_boundaries(saved_classifier):
    _, classifier, _, tokenizer = saved_classifier
    text = generate_prose(1, 300)
    top, bottom = (classifier.encode_chunk(chunk) for chunk in split_chunks(text))
    assert all(2030 < len(ids) <= 2048 and (ids[0], ids[-1]) == (1, 2) for ids in (top, bottom))
    top, bottom = ("".join(map(tokenizer.id_to_token, ids[1:-1])).replace("▁", " ").strip() for ids in (top, bottom))
    assert text.startswith(top + " ")
    assert text.endswith(" " + bottom)


def test_english_gets_four_scores_and_unsupported_language_none(saved_classifier, build, tmp_path):
    directory = saved_classifier[0]
    overrides = {f"quality.{name}_model": str(directory) for name in ("edu_v2", "dclm", "ocr_quality")}
    overrides |= {"quality.edu_model": str(directory.with_name("edu_{language}")), "quality.english_min_score": -100}
    texts = write_jsonl(
        tmp_path / "a.jsonl", [{"text": text} for text in (LESSON | {"eng_Latn": generate_prose(0, 200)}).values()]
    )
    build(tmp_path / "corpus", texts, **overrides, **{"ocr.engine": "none", "execution.workers": 1})
    columns = ("fw_edu_scores", "fw_edu_v2_scores", "dclm_scores", "ocr_quality_scores")
    chunks = {row["language"]: [len(row[name] or ()) for name in columns] for row in read_rows(tmp_path / "corpus")}
    assert chunks == {"eng_Latn": [2, 2, 2, 2], "deu_Latn": [0, 0, 0, 0], "cmn_Hani": [0, 0, 0, 0]}
    assert [row["language"] for row in read_rows(tmp_path / "corpus", "edu")] == ["eng_Latn"]


def test_finepdfs_profile_resolves_only_existing_classifiers(monkeypatch):
    monkeypatch.setattr(scorer_models, "find_scorer", lambda name, setting: name)
    quality = Settings(profile="finepdfs").quality
    assert resolve_scorers(quality, "deu_Latn") == {"fw_edu_scores": "HuggingFaceFW/finepdfs_edu_classifier_deu_Latn"}
    assert (len(resolve_scorers(quality, "eng_Latn")), resolve_scorers(quality, "haw_Latn")) == (4, {})


def test_hub_error_stops_build_before_any_work(tmp_path):
    class ForbiddenHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    texts = write_jsonl(tmp_path / "a.jsonl", [{"text": generate_prose(0)}])
    with HTTPServer(("127.0.0.1", 0), ForbiddenHandler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        result = run_finepdfs(
            *("build", texts, "--corpus", tmp_path / "corpus", "--set", "quality.edu_model=someone/edu_{language}"),
            env=os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"},
        )
        hub.shutdown()
    assert result.returncode == 1
    assert "someone/edu_eng_Latn" in result.stderr
    assert "quality.edu_model" in result.stderr
    assert not (tmp_path / "corpus/stages").exists()


def test_invalid_classifiers_are_rejected(tmp_path):
    save_classifier(tmp_path / "two", labels=2)
    with pytest.raises(FinepdfsError, match="one output"):
        resolve_scorers(QualitySettings(dclm_model=str(tmp_path / "two")), "eng_Latn")
    save_classifier(tmp_path / "headless", head=False)
    with pytest.raises(FinepdfsError, match="no weights for classifier"):
        Classifier(tmp_path / "headless")
