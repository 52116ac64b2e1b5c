import pytest

from finepdfs_assets.stages.clean.templates import match_template
from tests.stages.clean.texts import generate_article, generate_ebook_spam, generate_report_spam

EBOOK = generate_ebook_spam("Bridge Design Handbook")
REPORT = generate_report_spam("Gasket")


@pytest.mark.parametrize(
    ("text", "template"),
    [
        (EBOOK, "ebook_download"),
        (EBOOK.upper().replace(" ", " \r\n"), "ebook_download"),
        (
            f"{EBOOK}\n{generate_article(0, 30)}" + f"\nDownload File PDF Bridge Design\n{generate_article(30, 3)}" * 3,
            "ebook_download",
        ),
        (REPORT, "market_report"),
    ],
    ids=["ebook", "wrapped", "with scraped pages", "report"],
)
def test_generated_spam_matches_with_its_phrases_as_evidence(text, template):
    match = match_template(text)
    assert match.template == template
    assert len(match.phrases) >= 3
    assert all(phrase in " ".join(text.lower().split()) for phrase in match.phrases)


USEFUL_TEXTS = {
    "an article about spam": f"How ebook spam works\nThe files all begin alike.\n{EBOOK}",
    "a quotation": f'Librarians keep finding books that open with "{EBOOK}" and wonder who writes them.',
    "a book behind a spam cover": f"{EBOOK}\n{generate_article(0, 60)}",
    "a paper that cites it later": f"{generate_article(0, 4)}\n{EBOOK}",
    "a library's help page": "Download an ebook for free from our digital library, and read it online on any device.",
    "market analysis": REPORT.partition("\nRequest")[0] + " Asia Pacific has the largest market share.",
    "long analysis with an order form": f"{REPORT}\n{generate_article(0, 40)}",
    "a shop": "Farmers market 2024: request a sample of our cheese, or ask for a discount.",
    "nothing": "",
}


@pytest.mark.parametrize("text", USEFUL_TEXTS.values(), ids=USEFUL_TEXTS)
def test_text_that_only_resembles_spam_does_not_match(text):
    assert match_template(text) is None
