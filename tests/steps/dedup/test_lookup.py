"""The left join that attaches stored columns to documents."""

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.steps.dedup.lookup import look_up_rows

SCHEMA = pa.schema({"uid": pa.string(), "buckets": pa.list_(pa.uint64())})
UIDS = st.sampled_from("abcdef")
ROWS = st.fixed_dictionaries({"uid": UIDS, "buckets": st.none() | st.lists(st.integers(0, 2**64 - 1), max_size=2)})


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(UIDS, max_size=8), st.lists(ROWS, max_size=8))
def test_each_key_gets_first_matching_row_in_key_order(uids, rows):
    actual = look_up_rows(pa.table({"uid": pa.array(uids, pa.string())}), pa.Table.from_pylist(rows, SCHEMA))
    expected = [next((row for row in rows if row["uid"] == uid), {"uid": uid, "buckets": None}) for uid in uids]
    assert (actual.schema, actual.to_pylist()) == (SCHEMA, expected)
