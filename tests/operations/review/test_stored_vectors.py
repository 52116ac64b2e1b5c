import numpy as np
import pyarrow.parquet as pq

from finepdfs_assets.settings.clean import CleanSettings
from finepdfs_assets.stages.clean.embedders import embed_texts, get_embedding_identity
from finepdfs_assets.steps.clean.tables import compute_sha256, to_matrix
from tests.support import read_rows


def test_vectors_are_stored_with_their_model_and_the_hash_of_their_text(base_corpus):
    [file] = (base_corpus / "stages/embeddings/deu_Latn").glob("vectors-*")
    [text] = [row["text"] for row in read_rows(base_corpus) if row["id"] == "german"]
    table = pq.ParquetFile(file).read()
    assert table.schema.metadata[b"model"].decode() == get_embedding_identity(CleanSettings())
    assert table["text_sha256"].to_pylist() == [compute_sha256(text)]
    assert np.allclose(to_matrix(table), embed_texts([text], CleanSettings()), atol=1e-3)
