import numpy as np

from finepdfs_assets.stages.language.table_cache import load_tables


def test_tables_are_independent_of_cache_state(tmp_path, monkeypatch):
    (regular_file := tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(regular_file))
    expected = load_tables()

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    load_tables()
    assert not any(table.flags.writeable for table in load_tables())  # mapped from the cache
    next(tmp_path.rglob("moves.npy")).write_bytes(b"cut")
    for _ in range(2):
        assert all(map(np.array_equal, load_tables(), expected, strict=False))
