import json

import pytest
from click.testing import CliRunner

from finepdfs_assets.cli import main
from tests.stages.ingest.commoncrawl import Capture, CommonCrawlServer
from tests.stages.ocr.scans import create_scan_pdf, render_text_image
from tests.support import generate_prose


def run_estimate(*arguments):
    return CliRunner().invoke(main, ["estimate", *map(str, arguments)], catch_exceptions=False)


def test_sample_is_scaled_to_the_directory(tmp_path):
    data = create_scan_pdf(
        generate_prose(1), generate_prose(2), generate_prose(3), render_text_image("A scanned line.")
    )
    for index in range(30):
        (tmp_path / f"{index}.pdf").write_bytes(data)
    cost = json.loads(run_estimate(tmp_path, "--sample", 3, "--gpu-rate", 2, "--json").stdout)
    assert [cost[name] for name in ("sampled_pdfs", "pdfs", "pages", "ocr_pages")] == [3, 30, 120, 30]
    assert cost["ocr_gpu_hours"] == pytest.approx(30 / 2 / 3600)
    assert cost["ocr_cpu_hours"] > 0 < cost["extraction_cpu_hours"]


def test_unreadable_files_are_counted_and_directory_without_pdfs_is_an_error(tmp_path):
    (tmp_path / "notes.txt").write_text("no PDF")
    assert "holds no PDF" in run_estimate(tmp_path).stderr
    (tmp_path / "broken.pdf").write_text("no PDF")
    (tmp_path / "fine.pdf").write_bytes(create_scan_pdf(generate_prose(1)))
    output = " ".join(run_estimate(tmp_path).stdout.split())
    assert output.startswith("PDFs 2 all read, 1 unreadable Pages 1 Pages that need OCR 0 0.0%")
    assert output.endswith("GPU hours at 5 pages a second")


@pytest.mark.parametrize("crawl", ["CC-MAIN-2024-10", "CC-MAIN-2018-17"])
def test_crawl_sample_is_scaled_to_the_crawl(crawl):
    with CommonCrawlServer() as server:
        server.add_crawl(
            crawl,
            [
                Capture(f"https://example.org/{n}.pdf", create_scan_pdf(generate_prose(n), generate_prose(-n)))
                for n in range(12)
            ],
        )
        settings = [f"--set={key}={value}" for key, value in server.settings.items()]
        cost = json.loads(run_estimate(crawl, "--sample", 2, "--json", *settings).stdout)
    assert (cost["sampled_pdfs"], cost["pdfs"], cost["pages"]) == (2, 12, 24)
