from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.corpus.document import Page, are_offsets_valid, join_pages, split_pages
from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.fingerprint import compute_fingerprint, compute_text_hash
from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange
from finepdfs_assets.corpus.manifest import ShardFile

quick_settings = settings(derandomize=True, deadline=None, max_examples=100, database=None)
texts = st.text("a\n 𝒳é", max_size=8)
key_ranges = st.tuples(st.integers(0, 99), st.integers(0, 40)).map(lambda pair: KeyRange(pair[0], sum(pair)))


@quick_settings
@given(st.lists(texts, min_size=1, max_size=6))
def test_offsets_slice_the_text_into_its_pages(page_texts):
    pages = [Page(number, text, "x") for number, text in enumerate(page_texts, 1)]
    text, page_ends = join_pages(pages)
    assert are_offsets_valid(text, page_ends)
    assert split_pages(text, page_ends, range(1, len(pages) + 1), ["x"] * len(pages)) == pages


@quick_settings
@given(texts, st.lists(st.integers(0, 8), max_size=4))
def test_arbitrary_imported_offsets_round_trip(text, offsets):
    page_ends = [*sorted(min(offset, len(text)) for offset in offsets), len(text)]
    assert join_pages(split_pages(text, page_ends, range(len(page_ends)), ["x"] * len(page_ends))) == (text, page_ends)


@quick_settings
@given(st.floats(0, 3000))
def test_shards_cover_every_key_once(count):
    parts = ALL_KEYS.split(count)
    assert len(parts) >= count
    assert [part.low for part in parts] == [0, *(part.high + 1 for part in parts[:-1])]
    assert parts[-1].high == ALL_KEYS.high


@quick_settings
@given(st.lists(key_ranges, max_size=20), key_ranges)
def test_files_are_found_by_key(stored_ranges, query_range):
    files = [
        ShardFile("t", str(index), str(index), 0, key_range=key_range) for index, key_range in enumerate(stored_ranges)
    ]
    assert sorted(f.path for f in FileIndex(files)[query_range]) == sorted(
        f.path for f in files if f.key_range.overlaps(query_range)
    )


def test_fingerprint_excludes_file_path():
    assert compute_fingerprint(ShardFile("t", "here", "sum", 1)) == compute_fingerprint(
        ShardFile("t", "there", "sum", 1)
    )
    assert compute_fingerprint(ShardFile("t", "here", "sum", 1)) != compute_fingerprint(
        ShardFile("t", "here", "other", 1)
    )


def test_text_hash_is_xxh3_without_whitespace():
    assert compute_text_hash(" \n") == "99aa06d3014798d86001c324468d497f"  # the published XXH128 of no bytes
    assert compute_text_hash("a b\n\nc") == compute_text_hash("abc") != compute_text_hash("abd")
