import pymupdf
import pytest

from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page


def test_rules_of_tex_become_underscores(typeset):
    body = (
        r"Write to ann\_lee@example.org about \textit{read\_file} and its \textbf{MAX\_SIZE} limit, or call "
        r"\_\_init\_\_ first and then \_exit or end\_ here, {\footnotesize small\_name} and $x\_y+1$ too."
    )
    assert typeset(body) == [
        "Write to ann_lee@example.org about read_file and its MAX_SIZE limit, or call "
        r"__init__ first and then _exit or end_ here, small_name and $x\_y+1$ too."
    ]


def test_other_rules_are_not_underscores(typeset):
    body = r"An \underline{i} and a\rule{2cm}{0.4pt}blank, $a_{\frac{1}{2}}b$, $x\leq\sqrt{t}$ or "
    body += r"$\underline{l}\,\overline{i}$."
    [text] = typeset(body)
    assert text.startswith(r"An i and a blank, $a_{\frac{1}{2}}b$, $x\leq\sqrt{t}$ or")
    assert r"\_" not in text


@pytest.mark.parametrize(("rule_count", "expected"), [(1, "user_name"), (2, "user__name"), (8, "user name")])
def test_rules_that_dvips_draws_as_images(rule_count, expected):
    page = pymupdf.open().new_page()
    black = pymupdf.Pixmap(pymupdf.csGRAY, 1, 1, b"\0", False)
    page.insert_text((72, 100), "The user", fontsize=10)
    x = 72 + pymupdf.get_text_length("The user", fontsize=10)
    for _ in range(rule_count):
        page.insert_image((x + 0.6, 99.6, x + 3.6, 100), pixmap=black, keep_proportion=False)
        x += 3.6
    page.insert_text((x, 100), "name is required.", fontsize=10)
    assert " ".join(extract_page_texts([parse_page(page)])[0].text.split()) == f"The {expected} is required."


def test_thin_images_are_rules():
    page = pymupdf.open().new_page()
    page.insert_text((72, 100), "Above the rule")
    black = pymupdf.Pixmap(pymupdf.csGRAY, 1, 1, b"\0", False)
    page.insert_image((72, 109.5, 300, 110.5), pixmap=black, keep_proportion=False)
    assert parse_page(page).geometry.rules == [pytest.approx((72, 110, 300, 110))]
