"""Distils the bundled embedding table: `python -m training.scorer_embeddings`. Needs the `models` extra.

The teacher is sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 (Reimers and Gurevych, Apache-2.0), whose
vocabulary is XLM-RoBERTa's (MIT). A word piece's vector concatenates its input embedding and the teacher's output
for the piece in isolation. No training text is used.
"""

import json
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from finepdfs_assets.inference.embedding_tokens import TABLE_FILE
from finepdfs_assets.inference.hub import find_model

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DIMENSIONS, SLICE_COUNT = 128, 16


def load_lowercase_pieces(directory: Path) -> dict[str, int]:
    """Return each lower-cased piece, most frequent first, with the teacher's id for its most frequent spelling."""
    vocabulary = json.loads((directory / "tokenizer.json").read_bytes())["model"]["vocab"]
    pieces: dict[str, int] = {}
    for index, (piece, log_probability) in sorted(enumerate(vocabulary), key=lambda entry: -entry[1][1]):
        if log_probability < 0:
            pieces.setdefault(piece.lower(), index)
    return pieces


def compute_teacher_vectors(directory: Path, ids: list[int]) -> np.ndarray:
    import torch
    from transformers import AutoModel

    model, pieces = AutoModel.from_pretrained(directory).eval(), torch.tensor(ids)
    with torch.inference_mode():
        inputs = model.get_input_embeddings()(pieces).numpy()
        model.to(torch.bfloat16)
        sequences = torch.stack([pieces * 0, pieces, pieces * 0 + 2], dim=1)  # between <s> and </s>
        outputs = torch.cat([model(batch).last_hidden_state.float().mean(dim=1) for batch in sequences.split(512)])
    return np.hstack([normalize(inputs), normalize(outputs.numpy())])


def reduce_dimensions(vectors: np.ndarray) -> np.ndarray:
    likelihood = 1 / np.sqrt(np.arange(len(vectors)) + 10)
    sample_indices = np.random.default_rng(0).choice(len(vectors), 50_000, p=likelihood / likelihood.sum())
    return PCA(DIMENSIONS, svd_solver="covariance_eigh").fit(vectors[sample_indices]).transform(vectors)


def main() -> None:
    directory = find_model(TEACHER, "TEACHER", ("config.json", "tokenizer.json", "model.safetensors")).path
    pieces = load_lowercase_pieces(directory)
    vectors = reduce_dimensions(compute_teacher_vectors(directory, list(pieces.values())))
    slices = [vectors[:, first::SLICE_COUNT] for first in range(SLICE_COUNT)]  # interleaved, for equal variance
    quantisers = [KMeans(256, max_iter=30, random_state=0).fit(vector_slice[:120_000:3]) for vector_slice in slices]
    np.savez_compressed(
        TABLE_FILE,
        pieces=np.frombuffer("\n".join(pieces).encode(), np.uint8),
        codes=np.stack(
            [quantiser.predict(vector_slice) for quantiser, vector_slice in zip(quantisers, slices, strict=True)],
            axis=1,
        ).astype(np.uint8),
        codebooks=np.stack([quantiser.cluster_centers_ for quantiser in quantisers]).astype(np.float16),
    )


if __name__ == "__main__":
    main()
