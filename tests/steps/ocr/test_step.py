import shutil

import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from tests.stages.ocr.scans import ENGLISH, TEXTS_BY_SCRIPT, create_scan_pdf, render_text_image
from tests.stages.ocr.server import ScriptedChatServer, send_error_status, stream_text
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_rows

KEEP_ALL = {"quality.english_min_score": 0}
WORKED_PAGES_KEY = "ocr_extractions.worked_pages"


def write_pdfs(path, **pdfs):
    path.mkdir()
    for name, data in pdfs.items():
        (path / f"{name}.pdf").write_bytes(data)
    return path


def create_server_settings(server, **overrides):
    return KEEP_ALL | {f"ocr.{key}": value for key, value in (server.settings | overrides).items()}


def read_page_extractors(corpus):
    return {
        row["url"]: dict(zip(row["page_numbers"], row["per_page_extractors"], strict=True)) for row in read_rows(corpus)
    }


def test_each_engine_recognizes_only_the_waiting_pages(build, tmp_path):
    corpus, russian = tmp_path / "corpus", render_text_image(f"{TEXTS_BY_SCRIPT['Cyrl']} " * 2)
    mixed = create_scan_pdf(
        generate_prose(1), render_text_image(ENGLISH), russian, f"{generate_prose(2)}\n\nThe end.", generate_prose(3)
    )
    source = write_pdfs(tmp_path / "pdfs", mixed=mixed, russian=create_scan_pdf(russian))

    build(corpus, source, **KEEP_ALL, **{"ocr.engine": "none"})
    assert get_balanced_status(corpus).waiting == {"needs_ocr": 1}
    assert list(read_page_extractors(corpus)["mixed.pdf"]) == [1, 4, 5]

    build(corpus, progress=(progress := RecordingProgress()), **{"ocr.engine": "rapidocr"})
    assert progress.counts[WORKED_PAGES_KEY] == 3
    assert get_balanced_status(corpus).waiting == {"cyrillic_needs_tesseract": 1}
    assert list(read_page_extractors(corpus)["mixed.pdf"]) == [1, 2, 4, 5]

    with ScriptedChatServer(default=stream_text(TEXTS_BY_SCRIPT["Cyrl"])) as server:
        build(corpus, **create_server_settings(server))
        assert len(server.requests) == 2
        assert get_balanced_status(corpus).waiting == {}
        extractors = ["pymupdf", "rapidocr", "rolmOCR", "pymupdf", "pymupdf"]
        assert list(read_page_extractors(corpus)["mixed.pdf"].values()) == extractors

        build(corpus, **{"ocr.engine": "none"})
        assert list(read_page_extractors(corpus)["mixed.pdf"].values()) == extractors

        build(corpus, **create_server_settings(server, reread=True))
        assert (len(server.requests), read_page_extractors(corpus)["mixed.pdf"][2]) == (3, "rolmOCR")


def test_default_engine_reads_the_pages_that_waited_for_their_script(build, tmp_path):
    corpus, russian = tmp_path / "corpus", render_text_image(f"{TEXTS_BY_SCRIPT['Cyrl']} " * 2)
    source = write_pdfs(tmp_path / "pdfs", mixed=create_scan_pdf(russian, render_text_image("A caption for it")))
    build(corpus, source, **KEEP_ALL, **{"ocr.engine": "rapidocr"})
    assert get_balanced_status(corpus).waiting == {"cyrillic_needs_tesseract": 1}
    build(corpus, **{"ocr.engine": Settings().ocr.engine})
    assert read_page_extractors(corpus) == {"mixed.pdf": {1: "builtin", 2: "rapidocr"}}


def test_identical_pdfs_are_recognized_once_across_sources(build, tmp_path):
    data = create_scan_pdf(render_text_image(ENGLISH))
    first = write_pdfs(tmp_path / "first", a=data, b=data)
    with ScriptedChatServer(default=stream_text(ENGLISH)) as server:
        build(tmp_path / "corpus", first, shutil.copytree(first, tmp_path / "second"), **create_server_settings(server))
    assert len(server.requests) == 1
    assert get_balanced_status(tmp_path / "corpus").kept == 1


def test_outage_loses_no_page_and_refused_page_is_retried(build, tmp_path):
    corpus, source = (
        tmp_path / "corpus",
        write_pdfs(tmp_path / "pdfs", book=create_scan_pdf(*[render_text_image(ENGLISH)] * 5)),
    )
    responses = [stream_text(generate_prose(seed, 1)) for seed in range(5)]
    with (
        ScriptedChatServer(*responses[:2], default=send_error_status(503)) as server,
        pytest.raises(FinepdfsError, match="doesn't answer"),
    ):
        build(corpus, source, **create_server_settings(server, concurrency=1, timeout_seconds=2))

    with ScriptedChatServer(send_error_status(400), *responses[2:]) as server:
        build(corpus, **create_server_settings(server, timeout_seconds=60))
        assert (len(server.requests), list(read_page_extractors(corpus)["book.pdf"])) == (3, [1, 2, 4, 5])
        build(corpus)
        assert (len(server.requests), list(read_page_extractors(corpus)["book.pdf"])) == (4, [1, 2, 3, 4, 5])
        build(corpus, progress=(progress := RecordingProgress()))
        assert not progress.steps


def test_waiting_summary_sums_the_pages_of_all_documents(build, tmp_path):
    pdfs = {f"scan-{count}": create_scan_pdf(*[render_text_image(ENGLISH)] * count) for count in range(1, 9)}
    build(tmp_path / "corpus", write_pdfs(tmp_path / "scans", **pdfs), **{"ocr.engine": "none"})
    status = get_balanced_status(tmp_path / "corpus")
    assert status.waiting == {"needs_ocr": 8}
    assert status.to_json()["advice"] == {"needs_ocr": "36 of 36 pages: build with ocr.engine=builtin"}
