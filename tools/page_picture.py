"""Draw docs/images/page.png, a page beside its extracted text. It needs pdflatex: python -m tools.page_picture"""

import html
import tempfile
from pathlib import Path

import pymupdf

from finepdfs_assets import extract_pdf
from training.layout.printing import print_with_latex

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "page.png"
SOURCE = r"""
\documentclass[twocolumn]{article}
\usepackage[paperwidth=16cm,paperheight=10.5cm,margin=1.4cm,headsep=0.3cm,footskip=0.7cm]{geometry}
\usepackage{amsmath,booktabs}
\pagestyle{myheadings}\markright{Notes on Coastal Hydrology, Vol.\ 12}\setcounter{page}{47}\setcounter{section}{2}
\begin{document}
\section{Harmonic analysis}
The height of the tide at a harbour is the sum of a few periodic constituents, each with its own amplitude $A_k$ and
angular speed $\omega_k$. Measurements over one month are sufficient to separate the largest of them:
\begin{equation} h(t) = h_0 + \sum_{k=1}^{n} A_k \cos(\omega_k t - \varphi_k) \end{equation}
The residual is the effect of the weather. Its root mean square, $\sqrt{\frac{1}{N}\sum_i r_i^2}$, is largest in winter,
when westerly storms push water into the estuary and keep it there for several days at a time.

\begin{center}\begin{tabular}{lrr}\toprule
Constituent & Hours & Metres \\\midrule
Lunar & 12.42 & 1.84 \\ Solar & 12.00 & 0.61 \\ Elliptic & 12.66 & 0.35 \\\bottomrule
\end{tabular}\end{center}
Two conclusions follow from the table:
\begin{itemize}
\item The Moon has three times the effect of the Sun.
\item Spring tides return every fortnight.
\end{itemize}
\end{document}
"""
TEXT_WIDTH_POINTS, MARGIN_POINTS = 420, 12


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        print_with_latex(SOURCE, path := Path(directory, "page.pdf"))
        text, source = extract_pdf(path).text, pymupdf.open(stream=path.read_bytes())
    _, _, width, height = box = source[0].rect
    page = pymupdf.open().new_page(width=width + TEXT_WIDTH_POINTS, height=height)
    page.draw_rect(page.rect, color=None, fill=(0.95, 0.96, 0.97))
    page.draw_rect(box, color=(0.7, 0.7, 0.7), fill=(1, 1, 1))
    page.show_pdf_page(box, source)
    page.insert_htmlbox(
        (width + MARGIN_POINTS, MARGIN_POINTS, page.rect.x1 - MARGIN_POINTS, height - MARGIN_POINTS),
        f'<div style="font: 8px monospace; white-space: pre-wrap">{html.escape(text)}</div>',
    )
    page.get_pixmap(dpi=130).save(PICTURE)


if __name__ == "__main__":
    main()
