"""Language identification on UDHR translations: `python -m benchmarks.language --yardstick DIR`.

The peers are stock py3langid and, if it can be imported, heliport.
"""

import argparse
import re
import textwrap
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from finepdfs_assets.environment import prepare_environment
from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.stages.language import UNKNOWN, identify_languages
from finepdfs_assets.stages.quality.edu_languages import EDU_LANGUAGES

PAGE_CHARACTERS = 2500
Labeller = Callable[[list[str]], str]


def load_default_model() -> Labeller:
    settings = LanguageSettings()
    return lambda pages: identify_languages(pages, settings).language


def load_stock_py3langid() -> Labeller:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    from finepdfs_assets.stages.language.labels import to_glotlid_labels

    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    labels = dict(reversed(list(zip(model.nb_classes, to_glotlid_labels(model.nb_classes), strict=True))))
    return lambda pages: labels[model.classify(" ".join(pages))[0]]


def load_heliport() -> Labeller:
    """Load heliport. Its labels have no script, so each gets the script of the matching Edu language."""
    from heliport import Identifier

    model, labels = Identifier(), {label[:3]: label for label in EDU_LANGUAGES} | {"und": UNKNOWN}
    return lambda pages: labels.get(code := model.identify(" ".join(pages)), code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    texts = pl.read_parquet(parser.parse_args().yardstick / "sets/text/udhr.parquet").rows()
    prepare_environment()
    documents = [(re.sub("Han[st]$", "Hani", label), textwrap.wrap(text, PAGE_CHARACTERS)) for label, text in texts]
    page_count = sum(len(text) for _, text in texts) / PAGE_CHARACTERS
    print(f"{'':22}{'Edu languages right':>22}{'others under them':>20}{'others unknown':>16}{'pages/CPU s':>13}")
    for load in (load_default_model, load_stock_py3langid, *([load_heliport] if find_spec("heliport") else [])):
        label = load()
        label(documents[0][1])
        for extent, page_limit in (("document", None), ("page", 1)):
            start = time.process_time()
            predictions = [(truth, label(document[:page_limit])) for truth, document in documents]
            speed = "" if page_limit else f"{page_count / (time.process_time() - start):,.0f}"
            edu_predictions = [(truth, predicted) for truth, predicted in predictions if truth in EDU_LANGUAGES]
            errors = [f"{truth}: {predicted}" for truth, predicted in edu_predictions if truth != predicted]
            other_predictions = [predicted for truth, predicted in predictions if truth not in EDU_LANGUAGES]
            title = f"{load.__name__.removeprefix('load_')}, {extent}"
            correct_count = len(edu_predictions) - len(errors)
            false_edu_count = sum(predicted in EDU_LANGUAGES for predicted in other_predictions)
            print(
                f"{title:26}{f'{correct_count} of {len(edu_predictions)}':>10}"
                f"{1 - len(errors) / len(edu_predictions):8.1%}{false_edu_count / len(other_predictions):20.1%}"
                f"{other_predictions.count(UNKNOWN) / len(other_predictions):16.1%}{speed:>13}"
            )
            if load is load_default_model:
                print(f"  missed: {', '.join(errors)}")


if __name__ == "__main__":
    main()
