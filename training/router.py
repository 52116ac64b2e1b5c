"""Trains the bundled router and its letter model:

python -m training.router --debian DIR --yardstick DIR. See router.md."""

import argparse
import gettext
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.inference.letters import LETTER_MODEL_PATH
from finepdfs_assets.operations.training.router import Example, fit_forest, generate_examples
from finepdfs_assets.stages.extract.route import BUNDLED_ROUTER
from finepdfs_assets.stages.extract.route.model import save_router
from finepdfs_assets.stages.extract.route.signals import SIGNALS
from finepdfs_assets.stages.extract.route.training.labels import Labels, read_labels
from training.router_letters import train_letter_model

LABELS_PATH = Path(__file__).with_name("router_labels.csv")
VARIANTS_PER_PAGE, ROUND_COUNT = 6, 100
PAGE_TEXT_CHARACTERS, MAX_CATALOG_CHARACTERS, ENGLISH_TEXT_COUNT = 8000, 600_000, 800


def is_held_out(name: str) -> bool:
    """Select a quarter of all names by their first word, so that translations and editions stay in one split."""
    return zlib.crc32(re.split(r"[\W_]", name.lower())[0].encode()) % 4 == 0


def read_debian_labels(directory: Path, held_out: bool) -> Labels:
    return {
        file: routes
        for file, routes in read_labels(LABELS_PATH, directory).items()
        if is_held_out(file.name) == held_out
    }


def read_declarations(yardstick: Path, held_out: bool) -> list[tuple[str, str]]:
    """Return both halves of each translation of the Universal Declaration of Human Rights in one split."""
    rows = pq.read_table(yardstick / "sets/text/udhr.parquet").to_pylist()
    texts = [row["text"] for row in rows if is_held_out(row["id"]) == held_out]
    return [(text[: len(text) // 2], text[len(text) // 2 :]) for text in texts]


def read_web_texts(yardstick: Path, name: str) -> list[str]:
    return pq.read_table(yardstick / f"sets/text/{name}.parquet")["text"].to_pylist()


def read_message_catalogs(directory: Path) -> Iterator[str]:
    """Yield the distinct translated messages of each language, in an order that mixes the programs."""
    for language in sorted(directory.iterdir()):
        messages: set[str] = set()
        for file in language.rglob("*.mo"):
            with file.open("rb") as stream, suppress(IndexError):  # one catalogue has a broken header
                messages |= {text for key, text in vars(gettext.GNUTranslations(stream))["_catalog"].items() if key}
        yield re.sub("[_~]", "", " ".join(sorted(messages, key=lambda text: (zlib.crc32(text.encode()), text))))


def is_undetectable_fault(example: Example) -> bool:
    """Return whether `example` has permuted letters in a script that the letter model lacks.

    Training on such examples would send every page in that script to OCR.
    """
    signals = dict(zip(SIGNALS, example.signals, strict=True))
    is_unknown_script = signals["unknown_letter_share"] > 0.8 and signals["script_switch_share"] < 0.03
    return (
        example.is_synthetic
        and example.route is Route.GARBLED
        and is_unknown_script
        and signals["unmapped_share"] < 0.05
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debian", type=Path, required=True, help="the directory that router_data.sh filled")
    parser.add_argument("--yardstick", type=Path, required=True)
    arguments = parser.parse_args()
    # Synthetic pages use other text than the letter model was trained on, partly in other languages, or the trees would
    # rely on it too much. Those languages are then added to the bundled letter model.
    declarations, web_texts = (
        read_declarations(arguments.yardstick, held_out=False),
        read_web_texts(arguments.yardstick, "edu_multilingual"),
    )
    messages = list(read_message_catalogs(arguments.debian / "catalogues"))
    letter_model_texts = [first for index, (first, _) in enumerate(declarations) if index % 5] + web_texts[::2]
    letter_model_texts += read_web_texts(arguments.yardstick, "edu_english")[:ENGLISH_TEXT_COUNT]
    letter_model_texts += [text[PAGE_TEXT_CHARACTERS:MAX_CATALOG_CHARACTERS] for text in messages]
    np.savez_compressed(LETTER_MODEL_PATH, **vars(train_letter_model(letter_model_texts)))
    texts = (
        [second for _, second in declarations] + web_texts[1::4] + [text[:PAGE_TEXT_CHARACTERS] for text in messages]
    )
    texts += 5 * [text for text in texts if sum(ord(c) > 0x58F for c in text) > len(text) / 2]  # scripts east of Europe
    all_examples = generate_examples(read_debian_labels(arguments.debian, held_out=False), VARIANTS_PER_PAGE, texts)
    examples = [example for example in all_examples if not is_undetectable_fault(example)]
    save_router(fit_forest(examples, ROUND_COUNT), BUNDLED_ROUTER)
    letter_model_texts += [
        first for first, _ in declarations[::5] + read_declarations(arguments.yardstick, held_out=True)
    ]
    np.savez_compressed(
        LETTER_MODEL_PATH, **vars(train_letter_model(letter_model_texts + [second for _, second in declarations]))
    )
    print(f"Trained on {len(examples)} pages, {sum(example.is_synthetic for example in examples)} of them synthetic.")


if __name__ == "__main__":
    main()
