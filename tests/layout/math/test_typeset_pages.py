"""Each case is a page of one pdfLaTeX document."""

import pytest

PROSE = "The orchard was planted on a south slope with good drainage, and the first trees bore fruit after four years. "

INLINE_FORMULAS = [
    r"0.307^{+0.012}_{-0.011}",
    r"\overleftrightarrow{\mathbf{h}}_{t}",
    r"m_{0}c^{2}",
    r"f''(x)+g'_{i}",
    r"x^{\prime2}",
    r"e^{-x_{i}^{2}/2}",
    r"R^{a}{}_{bc}",
    r"\sqrt[n]{x+1}",
    r"a\neq b\notin C",
    r"x\not\equiv y\pmod{n}",
    r"f:=g\circ h",
    r"P(A\mid B)",
    r"x_{1},\ldots,x_{n}",
    r"A\longrightarrow B\hookrightarrow C",
    r"\widehat{xy}+\overrightarrow{AB}",
    r"\operatorname{rank}A=2",
    r"\boldsymbol{\alpha}\in\mathbb{R}^{n}",
    r"x\overset{\mathrm{def}}{=}y",
    r"\|x\|_{2}\leq1",
    r"x\in[0,1)",
    r"\mathrm{SNR}_{\mathrm{dB}}\approx10\log_{10}(\mathrm{SNR})",
]
DISPLAY_FORMULAS = [
    r"\sum_{k=1}^{n}k^{3}=\left(\frac{n(n+1)}{2}\right)^{2}",
    r"\sum_{\substack{i<n\\j<m}}a_{ij}",
    r"\frac{\overline{AM}}{\overline{MH}}=\frac{\frac{a}{b}}{c}",
    r"f(x)=\begin{cases}1&\text{if }x>0\\0&\text{otherwise}\end{cases}",
    r"A=\begin{pmatrix}1&\cdots&0\\\vdots&\ddots&\vdots\\0&\cdots&1\end{pmatrix}",
    r"v=\begin{pmatrix}x\\y\end{pmatrix}+\binom{n}{k}",
    r"y=\underbrace{a+b+c}_{n}+d",
    r"A\xrightarrow{f}B",
    r"\int_{0}^{1}x^{2}dx=\frac{1}{3},\qquad x>0",
    r"\begin{aligned}a&=b+c\\&\leq d\end{aligned}",
    r"E=mc^{2} \tag{2.1a}",
    r"\frac{\pi}{4}=4\operatorname{acot}5-\operatorname{acot}239",
    r"y=\frac{\lim_{x\to0}\sin x}{x}",
]
STRIKE = r"\def\strike#1{\setbox0\hbox{#1}\leavevmode\rlap{\vrule width\wd0 height2.9pt depth-2.5pt}\box0\relax}"
OTHER_PAGES = [
    (STRIKE + r"We find \strike{$x+y_1$} and \strike{so $a=b$ too}, or", "find ~~$x+y_{1}$~~ and ~~so $a=b$ too~~, or"),
    (STRIKE + r"We find $f(a+\hbox{\strike{$bc$}}+d)=1$ here.", "$f(a+bc+d)=1$"),
    (r"\[P=\frac{a}{b}\,_2F_1+\binom{n}{k}\,_3F_2\]", r"\frac{a}{b}{}_{2}F_{1}+\binom{n}{k}{}_{3}F_{2}"),
    (r"We find $\pmb{\Delta_i}=1$ here.", r"find $\Delta_{i}=1$ here."),
    (r"{\footnotesize Take $f(E,\mbox{\normalsize$p$})=x_1$ here.}", "Take $f(E,p)=x_{1}$ here."),
    (
        r"\vbox{\baselineskip9pt\hbox{\footnotesize$L(E,1,r)/(r!\cdot R\cdot S)=a+b+c$}\hbox{\bf Other curves}}",
        r"$L(E,1,r)/(r!\cdot R\cdot S)=a+b+c$",
    ),
    (STRIKE + r"Take \strike{not} $a\not\equiv b$ or $c\neq d$.", r"~~not~~ $a\not\equiv b$ or $c\neq d$."),
    (r"\[U=\frac{\pmb{\tau}\pmb{T}}{4A}\]", r"U=\frac{\tau T}{4A}"),
    (r"(1) $t_0$ is a time.", "(1) $t_{0}$ is a time."),
    (r"\noindent$\overline{\mbox{A caption below its rule, with $a$}}$", "A caption below its rule, with $a$"),
    (r"Voil\`a, \textit{d\'ej\`a} \textbf{\`a} \textbf{\LaTeXe}, and $x$.", "Voilà, déjà à L"),
    (r"\[\vbox{\hbox{\fbox{$A$}}\hbox{\fbox{$B$}}}\]", "$A$"),
    (r"It costs \char36{}5, or \char36{}7 with tax.", "It costs $5, or $7 with tax."),
    (r"It costs \char36{}5 if $x>0$.", r"It costs \$5 if $x>0$."),
    (r"We added 5 $\mu$m and $3\times3$ tiles at $-5$ degrees [1, 2].", "5 μm and 3 × 3 tiles at −5 degrees [1, 2]."),
    (r"Water is H$_2$O, as Smith$^{12}$ says of $x$.", "Water is H₂O, as Smith¹² says of $x$."),
    (
        r"An $n$-dimensional space (see $x_1$), for all $a$, $b$.",
        r"$n$-dimensional space (see $x_{1}$), for all $a$, $b$.",
    ),
    (
        r"Schr\"odinger's efficient $\psi$ satisfies some \underline{rules}.",
        r"Schrödinger’s efficient $\psi$ satisfies some rules",
    ),
    (r"\section*{The case $p=2$}", "# The case $p=2$"),
    (r"\noindent " + PROSE[:62] + r" $a+b=\linebreak c+d$ holds. " + PROSE, "$a+b= c+d$ holds."),
    (r"\begin{align}a&=b\\c&=d\end{align}", "$$a=b \\tag{1}$$\n\n$$c=d \\tag{2}$$"),
    (r"\[\left.\begin{aligned}a&=b\\c&=d\end{aligned}\right\}\Rightarrow x\]", r"\end{matrix}\right\}\Rightarrow x$$"),
    (
        r"\begin{center}\begin{tabular}{|l|l|l|}\hline Name&Value&Bound\\\hline$\alpha$&$\frac{1}{2}$&$|x|$\\\hline"
        r"$\beta$&$x^2$&$y$\\\hline\end{tabular}\end{center}",
        r"| $\alpha$ | $\frac{1}{2}$ | $\vert x\vert$ |",
    ),
]
CASES = [
    *[(f"We find ${latex}$ here.", f"We find ${latex}$ here.") for latex in INLINE_FORMULAS],
    *[(rf"\[{latex}\]", f"\n\n$${latex}$$\n\n") for latex in DISPLAY_FORMULAS],
    *OTHER_PAGES,
]


@pytest.fixture(scope="module")
def pages(typeset):
    return typeset(r"\newpage ".join(f"{PROSE * 2}\n\n{source}\n\n{PROSE * 2}" for source, _ in CASES))


@pytest.mark.parametrize("index", range(len(CASES)), ids=[source[:40] for source, _ in CASES])
def test_page_has_expected_text(pages, index):
    assert CASES[index][1] in pages[index], pages[index].replace(PROSE.strip(), "")


def test_extracted_pages_are_valid_latex(typeset, pages):
    formulas = pages[: len(INLINE_FORMULAS) + len(DISPLAY_FORMULAS)]
    assert typeset("\n\n".join(page.replace("$$", r"\[", 1).replace("$$", r"\]", 1) for page in formulas))


def test_indented_statement_of_pseudocode_is_not_a_display(typeset):
    statements = r"\textbf{if} $x>0$ \textbf{then}\\\hspace*{4em}$k\leftarrow k+1$\\\textbf{end if}"
    (page,) = typeset(rf"{PROSE * 2}\par\noindent{statements}\par {PROSE * 2}")
    assert r"$k\leftarrow k+1$" in page
    assert "$$" not in page
