"""Print the bundled sample from `sample_texts.toml`: python tools/make_sample.py"""

import html
import io
import tomllib
from pathlib import Path

import pymupdf

TEXTS = tomllib.loads(Path(__file__).with_name("sample_texts.toml").read_text(encoding="utf-8"))
OUT = Path(__file__).parents[1] / "finepdfs_assets" / "sample"
PAPER = pymupdf.paper_rect("a5")
BODY = pymupdf.Rect(40, 55, PAPER.width - 40, PAPER.height - 55)
COLUMNS = [
    pymupdf.Rect(BODY.x0, BODY.y0, PAPER.width / 2 - 9, BODY.y1),
    pymupdf.Rect(PAPER.width / 2 + 9, BODY.y0, BODY.x1, BODY.y1),
]
CSS = """
body { font-family: serif; font-size: 11pt; margin: 0 } h1 { font-size: 15pt } p { margin: 0 0 8pt }
table { border-collapse: collapse; margin-bottom: 10pt } td { border: 0.5pt solid black; padding: 3pt; font-size: 9pt }
"""


def build_html(text: dict) -> str:
    blocks = [f"<p>{html.escape(p)}</p>" for p in text["paragraphs"] + [text.get("loop", "")] * 8 if p]
    if "table" in text:
        rows = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in text["table"])
        blocks.insert(1, "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>")
    return f"<h1>{html.escape(text['title'])}</h1>" + "".join(blocks)


def typeset_document(text: dict, frames: list[pymupdf.Rect] | None = None, header: str = "") -> pymupdf.Document:
    html_story, buffer, more = pymupdf.Story(build_html(text), CSS), io.BytesIO(), True
    writer = pymupdf.DocumentWriter(buffer)
    while more:
        device = writer.begin_page(PAPER)
        for frame in frames or [BODY]:
            if more:
                more, _ = html_story.place(frame)
                html_story.draw(device)
        writer.end_page()
    writer.close()
    document = pymupdf.open("pdf", buffer.getvalue())
    for page in document if header else ():
        page.insert_text((BODY.x0, 32), header, fontsize=8)
        page.insert_text((PAPER.width / 2, PAPER.height - 25), str(page.number + 1), fontsize=8)
    return document


def rasterize_document(original: pymupdf.Document) -> pymupdf.Document:
    document = pymupdf.open()
    for page in original:
        image = page.get_pixmap(dpi=150, colorspace=pymupdf.csGRAY).tobytes("jpeg", jpg_quality=55)
        document.new_page(width=PAPER.width, height=PAPER.height).insert_image(PAPER, stream=image)
    return document


def save_document(name: str, document: pymupdf.Document) -> bytes:
    document.subset_fonts()
    data = document.tobytes(garbage=4, deflate=True, no_new_id=True)
    (OUT / f"{name}.pdf").write_bytes(data)
    return data


def main() -> None:
    tides = TEXTS["tides"]
    save_document("tides-two-columns", typeset_document(tides, COLUMNS, "Notes on the natural world"))
    save_document("tides-reprint", typeset_document(tides | {"title": "Tides"}))
    (OUT / "rainfall-table-copy.pdf").write_bytes(save_document("rainfall-table", typeset_document(TEXTS["rainfall"])))
    save_document("compost-scan", rasterize_document(typeset_document(TEXTS["compost"])))
    plain = {"levers": "loop", "ebook": "spam", "casino": "spam"}
    plain |= {"bienen": "de", "pain": "fr", "estaciones": "es", "lyod": "ru", "niji": "ja"}
    for name, kind in plain.items():
        save_document(f"{name}-{kind}", typeset_document(TEXTS[name]))
    (OUT / "broken.pdf").write_bytes(b"%PDF-1.7\n" + bytes(range(256)) * 4)


if __name__ == "__main__":
    main()
