"""`finepdfs explain`."""

import json

import pytest
from click.testing import CliRunner

from finepdfs_assets.cli import main
from tests.stages.ingest.commoncrawl import Capture, CommonCrawlServer
from tests.support import generate_prose, make_pdf, read_rows


def run_explain(corpus, query, *options):
    return CliRunner().invoke(main, ["explain", query, "--corpus", str(corpus), *options])


def get_trace(corpus, query):
    [matches] = json.loads(run_explain(corpus, query, "--json").stdout)
    return matches


def test_a_kept_document_by_each_of_its_names(corpus):
    [row] = [row for row in read_rows(corpus) if row["url"] == "2024/Café report.pdf"]
    told = get_trace(corpus, row["id"])
    whole_path = corpus.parent / "pdfs" / row["url"]
    for query in (row["id"][10:-1], row["url"], "CAFÉ REPORT.PDF", "cafe\u0301 report", str(whole_path)):
        assert get_trace(corpus, query) == told
    assert (told["outcome"], told["token_count"]) == ("kept", row["token_count"])
    assert [(page["number"], page["route"], page["language"]) for page in told["pages"]] == [
        (1, "text", "eng_Latn"),
        (2, "text", "eng_Latn"),
    ]
    assert told["scores"] == {"fw_edu_scores": row["fw_edu_scores"], "extraction_quality": [row["extraction_quality"]]}
    assert told["changes"] == ["1 e-mail address replaced"]
    assert [copy["url"] for copy in told["copies"]] == ["short.pdf"]
    assert all((corpus / "datasets" / file).exists() for file in told["datasets"].values())
    assert set(told["datasets"]) == {
        name for name in ("full", "edu", "cleaned") if row["id"] in [other["id"] for other in read_rows(corpus, name)]
    }


def test_a_duplicate_leads_to_the_copy_that_was_kept(corpus):
    told = get_trace(corpus, "short, again.pdf")
    assert (told["outcome"], told["reason"], told["datasets"]) == ("dropped", "exact_duplicate", {})
    assert [copy["url"] for copy in told["duplicate_of"]] == ["short.pdf", "2024/Café report.pdf"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("broken.pdf", "failed: corrupt"),
        ("loop", "repair (document_loop"),
        ("texts.jsonl", "dropped: empty_text"),
        ("short.pdf", "a near copy of 2024/Café report.pdf"),
    ],
)
def test_what_the_terminal_shows(corpus, query, words):
    assert words in run_explain(corpus, query).stdout


def test_a_url_is_found_as_crawled_and_as_published(corpus):
    [published] = [row["url"] for row in read_rows(corpus) if row["id"] == "<b>markup</b>"]
    told = get_trace(corpus, "http://x.org/%3Ci%3E.pdf?to=bob@x.org")
    assert told == get_trace(corpus, published)
    assert told["record"]["url"] == published


def test_a_truncated_capture_of_a_crawl(tmp_path, build):
    with CommonCrawlServer() as crawl:
        url = f"{crawl.settings['crawl.base_url'].rstrip('/')}/cut.pdf"
        crawl.add_crawl("CC-MAIN-2024-10", [Capture(url, make_pdf(None, generate_prose(1))[:-30], truncated="length")])
        build(tmp_path / "corpus", "CC-MAIN-2024-10", **crawl.settings | {"ocr.engine": "none"})
    told = get_trace(tmp_path / "corpus", url)
    assert (told["record"]["dump"], told["record"]["is_truncated"]) == ("CC-MAIN-2024-10", True)
    assert told["refetch"].startswith("private_address")


def test_an_unknown_name_is_an_error(corpus):
    result = run_explain(corpus, "nothing-like-it.pdf")
    assert result.exit_code == 1
    assert "No input" in result.stderr
