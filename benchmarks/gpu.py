"""The classifier and embedding paths on a GPU, compared with the plain transformers loop of a model card.

    python -m benchmarks.gpu --texts DIR [--tokenizer NAME]

DIR holds text files, as `finepdfs extract` writes them. The models have the published architectures and sizes, and
random weights: the rates are representative, the scores are not. It needs the `models` extra.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import transformers

from finepdfs_assets.settings.clean import CleanSettings
from finepdfs_assets.stages.clean.embedders import embed_texts
from finepdfs_assets.stages.quality.chunks import Chunk, split_chunks
from finepdfs_assets.stages.quality.classifier import MAX_TOKENS, Classifier

CLASSIFIERS = {
    "ModernBERT-large": {
        "hidden_size": 1024,
        "num_hidden_layers": 28,
        "num_attention_heads": 16,
        "intermediate_size": 2624,
    },
    "mmBERT-base": {"vocab_size": 256_000},
}
GEMMA = {"vocab_size": 262_144, "hidden_size": 768, "num_hidden_layers": 24, "intermediate_size": 1152}
GEMMA |= {"num_attention_heads": 3, "num_key_value_heads": 1, "sliding_window": 512, "max_position_embeddings": 2048}
COMPARED_ITEM_COUNT = 60


def measure_rate(process_items: Callable[[Sequence], object], items: Sequence) -> float:
    process_items(items[:COMPARED_ITEM_COUNT])  # loads the kernels
    start_time = time.perf_counter()
    process_items(items)
    return len(items) / (time.perf_counter() - start_time)


def save_model(model: transformers.PreTrainedModel, tokenizer_name: str, directory: Path) -> str:
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_name, model_max_length=MAX_TOKENS)
    tokenizer.add_special_tokens({"pad_token": "<|endoftext|>"})
    tokenizer.save_pretrained(directory)
    model.save_pretrained(directory)
    return f"{directory.name}, {model.num_parameters() / 1e6:.0f}M"


def time_classifier(directory: Path, name: str, chunks: list[Chunk]) -> None:
    classifier, tokenizer = Classifier(directory), transformers.AutoTokenizer.from_pretrained(directory)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    reference_model = transformers.AutoModelForSequenceClassification.from_pretrained(
        directory, dtype=torch.float32
    ).to(device)

    @torch.inference_mode()
    def score_individually(batch: Sequence[Chunk]) -> list[float]:
        return [
            reference_model(**tokenizer(chunk.text, truncation=True, return_tensors="pt").to(device)).logits.item()
            for chunk in batch
        ]

    batched_rate, reference_rate = (
        measure_rate(lambda batch: classifier.score(batch, True), chunks),
        measure_rate(score_individually, chunks[: 4 * COMPARED_ITEM_COUNT]),
    )
    scores, rebatched_scores = (
        classifier.score(chunks, True)[:COMPARED_ITEM_COUNT],
        classifier.score(chunks[:COMPARED_ITEM_COUNT][::-1], True)[::-1],
    )
    with torch.inference_mode():
        inputs = [
            torch.tensor([classifier.encode_chunk(chunk)], device=device) for chunk in chunks[:COMPARED_ITEM_COUNT]
        ]
        reference_scores = [reference_model(token_ids).logits.item() for token_ids in inputs]
    speedup = batched_rate / reference_rate
    equal_count = sum(map(float.__eq__, scores, rebatched_scores, strict=False))
    max_difference = max(abs(score - reference) for score, reference in zip(scores, reference_scores, strict=True))
    print(f"{name}: {batched_rate:.0f} chunks/s; one by one in float32 {reference_rate:.0f} ({speedup:.1f} x)")
    print(f"  the same score in other batches: {equal_count} of {len(rebatched_scores)}")
    print(f"  maximum difference from float32: {max_difference:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--texts", type=Path, required=True)
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    options = parser.parse_args()
    texts = [file.read_text(encoding="utf-8") for file in sorted(options.texts.rglob("*.txt"))]
    chunks = [chunk for text in texts for chunk in split_chunks(text)]
    device_name = torch.cuda.get_device_name() if torch.cuda.is_available() else "No GPU"
    print(f"{device_name}, {torch.get_num_threads()} threads; {len(texts):,} documents, {len(chunks):,} chunks")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, sizes in CLASSIFIERS.items():
            config = transformers.ModernBertConfig(num_labels=1, classifier_pooling="mean", **sizes)
            label = save_model(
                transformers.ModernBertForSequenceClassification(config),
                options.tokenizer,
                Path(temporary_directory, name),
            )
            time_classifier(Path(temporary_directory, name), label, chunks)
        model = transformers.Gemma3TextModel(transformers.Gemma3TextConfig(use_bidirectional_attention=True, **GEMMA))
        label = save_model(model, options.tokenizer, directory := Path(temporary_directory, "Gemma 3 encoder"))
        settings = CleanSettings(embedding_model=str(directory))
        print(f"{label}: {measure_rate(lambda batch: embed_texts(batch, settings), texts):.0f} documents/s")


if __name__ == "__main__":
    main()
