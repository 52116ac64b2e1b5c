"""Caches py3langid's unpacked tables on disk. Each worker would otherwise spend 0.5 s and 100 MB on them."""

import io
from contextlib import suppress
from importlib.metadata import version

import numpy as np

from finepdfs_assets.corpus.local import LocalStorage
from finepdfs_assets.environment import get_cache_directory

TABLE_NAMES = ("likelihoods", "classes", "moves", "rows", "outputs")


def load_tables() -> list[np.ndarray]:
    """Return the arrays of `TABLE_NAMES`. The result is the same if the cache is missing, damaged or read-only."""
    directory = get_cache_directory() / f"py3langid-{version('py3langid')}"
    with suppress(OSError, ValueError, EOFError):
        return [np.asarray(np.load(directory / f"{name}.npy", mmap_mode="r")) for name in TABLE_NAMES]
    tables = _unpack_tables()
    with suppress(OSError):
        for name, table in zip(TABLE_NAMES, tables, strict=True):
            np.save(buffer := io.BytesIO(), table)
            LocalStorage(str(directory)).write(f"{name}.npy", buffer.getbuffer())
    return tables


def _unpack_tables() -> list[np.ndarray]:
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    likelihoods, _, classes, transitions, rows, outputs = load_model(MODEL_DIR / MODEL_FILE)
    row_offsets = np.asarray(rows).astype(np.int32) << 8
    return [
        likelihoods.astype(np.float32),
        np.array(classes),
        np.asarray(transitions),
        row_offsets,
        np.array(outputs, np.int32),
    ]
