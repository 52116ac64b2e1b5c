"""The corpus that the cleaning tests review, and helpers that inspect it."""

import random
from itertools import accumulate

import pyarrow.parquet as pq

from finepdfs_assets import api
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.operations.review.review import run_review_round
from finepdfs_assets.stages.clean.decisions import parse_decisions
from finepdfs_assets.steps.clean.reviews import record_decisions
from tests.stages.clean.texts import generate_ebook_spam, generate_report_spam
from tests.support import generate_prose

SETTINGS = {"ocr.engine": "none", "quality.english_min_score": -10, "clean.core_sample": 40}
AD_COUNT = 90
LOOP_PAGES = [f"{generate_prose('a', 5)}\n{generate_prose('b', 5)}"] * 4
CAPTION = "This figure could not be shown in the printed edition."
MARKUP_ID = "=HYPERLINK(\"x\"), <b>'bold'</b>"
MARKUP_TEXT = "Buy now! </p></script><script>document.title = 'taken'</script><img src=x onerror=alert(1)> {{ 7 * 7 }}"
PITCH_WORDS = (
    ["Order", "Grab", "Claim", "Snap up", "Reserve"],
    ["cheap", "bargain", "discount", "cut-price", "wholesale"],
)
PRODUCT_WORDS = (
    ["watches", "wallets", "perfumes", "jackets", "rings"],
    ["today", "right now", "tonight", "online", "by phone"],
)


def generate_advertisement(seed):
    rng = random.Random(seed)
    return " ".join(
        "{} our {} {} {} and save money!".format(*map(rng.choice, PITCH_WORDS + PRODUCT_WORDS)) for _ in range(8)
    )


def generate_documents():
    german = "Der Fluss führt im Frühjahr viel Wasser, weil der Schnee in den Bergen schmilzt und es häufig regnet."
    page_ends = [end - 2 for end in accumulate(len(page) + 2 for page in LOOP_PAGES)]
    return [
        *({"id": f"text-{number}", "text": generate_prose(number, 8)} for number in range(150)),
        *({"id": f"ad-{number}", "text": generate_advertisement(number)} for number in range(AD_COUNT)),
        {"id": "ebook", "text": generate_ebook_spam("The Bridge Design Handbook")},
        {"id": "report", "text": generate_report_spam("rubber gasket")},
        {"id": "loop", "text": "\n\n".join(LOOP_PAGES), "page_ends": page_ends},
        {"id": "captions", "text": "\n".join([generate_prose("c"), *[CAPTION] * 6, generate_prose("d")])},
        {"id": "german", "text": german},
        {"id": MARKUP_ID, "text": f"{MARKUP_TEXT} {generate_prose(-1000, 8)}"},
    ]


def submit_decisions(corpus, csv_text="", **options):
    """Run one review round with the decisions in `csv_text`, as the command does, but without Dagster."""
    with api.open_build_context(corpus, "a test") as context:
        record_decisions(context.corpus, parse_decisions(csv_text.encode(), "a test"), "a test")
        return run_review_round(context, build_corpus, **options)


def read_changes(corpus):
    files = (corpus / "datasets/cleaned/changes").rglob("*.parquet")
    return {row["id"]: row for file in files for row in pq.ParquetFile(file).read().to_pylist()}


def read_published_files(corpus):
    directory = corpus / "datasets/cleaned"
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}
