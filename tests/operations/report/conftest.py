import pytest

from tests.support import generate_prose, make_pdf, write_jsonl


@pytest.fixture(scope="package")
def corpus(tmp_path_factory, build):
    directory = tmp_path_factory.mktemp("report")
    markup = "</pre><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"
    make_pdf(
        directory / "pdfs" / "2024" / "Café report.pdf", generate_prose(1), f"Ask ann@uni.edu. {generate_prose(2)}"
    )
    make_pdf(directory / "pdfs" / "short.pdf", generate_prose(1), generate_prose(2)[:-200])
    make_pdf(directory / "pdfs" / "short, again.pdf", generate_prose(1), generate_prose(2)[:-200], deflate=True)
    (directory / "pdfs" / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    loop = "\n\n".join([generate_prose(4), *[generate_prose(5, 4)] * 12])
    records = [
        {
            "id": "<b>markup</b>",
            "url": "https://bob:secret@x.org/<i>.pdf?to=bob@x.org",
            "text": f"{markup} {generate_prose(3)}",
        },
        {"id": "loop", "text": loop},
        {"id": "nothing", "url": "https://x.org/nothing.pdf", "text": ""},
    ]
    texts = write_jsonl(directory / "texts.jsonl", records)
    build(directory / "corpus", directory / "pdfs", texts, **{"ocr.engine": "none", "quality.english_min_score": 0})
    return directory / "corpus"
