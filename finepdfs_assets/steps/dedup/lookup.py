"""An order-preserving left join of Arrow tables."""

import pyarrow as pa
import pyarrow.compute as pc


def take_rows(table: pa.Table, keys: pa.Array | pa.ChunkedArray, column: str = "uid") -> pa.Table:
    """Return the first row of `table` that has each of `keys` in `column`. Unlike `look_up_rows`, it copies once."""
    return table.take(pc.index_in(keys, table[column]))


def look_up_rows(keys: pa.Table, table: pa.Table) -> pa.Table:
    """Return, for each row of `keys`, the first row of `table` with those keys, or the keys with null values."""
    import polars as pl

    rows = pl.DataFrame(table).unique(keys.column_names, keep="first")
    joined = pl.DataFrame(keys).join(rows, on=keys.column_names, how="left", maintain_order="left")
    return joined.select(table.column_names).to_arrow().cast(table.schema)
