from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from finepdfs_assets.orchestration.columns import build_column_lineage
from finepdfs_assets.orchestration.instance_directory import get_instance_directory
from finepdfs_assets.orchestration.markdown import render_code_block, render_histogram
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import generate_text, get_materialization, read_instance_bytes
from tests.support import write_jsonl


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("`~<>[]()!\n\r\u2028 a*#", max_size=20), max_size=4))
def test_any_text_renders_as_one_code_block(lines):
    [token] = MarkdownIt().parse(render_code_block(lines))
    assert token.type == "fence"


def test_a_histogram_counts_each_value_once():
    lines = render_histogram([-1, 1, 1.5, 9], [1, 2, 3]).splitlines()[1:-1]
    assert [line.rstrip("█ ").rsplit(maxsplit=1) for line in lines] == [
        ["under 1", "1"],
        ["1 to 2", "2"],
        ["2 to 3", "0"],
        ["3 and up", "1"],
    ]


def test_language_metadata_has_funnel_histograms_and_report_name(instance):
    metadata = get_materialization(instance, "corpus", "deu_Latn").metadata
    assert metadata["documents"].value == 1
    assert "came in  1" in metadata["funnel"].value
    assert all("█" in metadata[name].value for name in ("edu scores (sampled)", "length in tokens (sampled)"))
    assert "report.html" in metadata["samples"].value
    assert "deu_Latn" in get_materialization(instance, "dataset_cards").metadata["languages"].value


def test_a_language_names_its_sources_and_a_source_its_languages(corpus, instance):
    [source] = corpus.get_sources()
    for asset in ("exact_deduped", "corpus", "cleaned"):
        assert f"{source}  1  " in get_materialization(instance, asset, "deu_Latn").metadata["sources"].value
    assert "deu_Latn  1  " in get_materialization(instance, "lid_shards", source).metadata["languages"].value


def test_declared_columns_are_stored(corpus):
    assets = {asset.name: asset for step in GRAPH.list_steps()[:-1] for asset in step.list_assets()}
    tables = {"exact_deduped": "survivors", "quality_scores": "scores", "embeddings": "vectors", "cleaned": "rows"}
    for asset, table in tables.items():
        stored = corpus.read_table(corpus.get_manifest(asset, "deu_Latn").get_files(table)[0])
        assert set(assets[asset].schema.names) <= set(stored.column_names)
    for asset in assets.values():
        assert asset.column_lineage.derived_from.keys() <= set(asset.schema.names)
        for origins in build_column_lineage(GRAPH, asset).deps_by_column.values():
            assert all(origin.column_name in assets[origin.asset_key.path[0]].schema.names for origin in origins)


def test_history_contains_no_text_id_or_url_of_a_document(corpus, launch_build, tmp_path):
    text = f"Zebrafink anna@uni-bonn.de {generate_text('fra_Latn', 3)}"
    record = {"id": "private-id", "url": "https://example.org/private-url", "text": text}
    launch_build(corpus, write_jsonl(tmp_path / "new/a.jsonl", [record]))
    content = read_instance_bytes(get_instance_directory(corpus))
    assert b"fra_Latn" in content
    for fragment in ("Zebrafink", "anna@", "private-id", "private-url", "boulanger", "Bienen", "first-1"):
        assert fragment.encode() not in content
