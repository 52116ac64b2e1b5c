"""Trains the part of the default language model that distinguishes Bosnian, Croatian and Serbian.

    python -m training.language_serbo_croatian --mediawiki DIR --libreoffice DIR

A sparse logistic regression over py3langid's n-grams. Data: the interface messages of MediaWiki (translatewiki.net's
volunteers, GPL-2.0-or-later) and LibreOffice (The Document Foundation's translators, MPL-2.0); unpack Debian's
`mediawiki` and `libreoffice-l10n-{bs,hr,sr}`. The same messages exist in each language, so subject matter cancels out.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from finepdfs_assets.stages.language.ngrams import NgramTables
from finepdfs_assets.stages.language.sampling import sample_bytes
from finepdfs_assets.stages.language.serbo_croatian import WEIGHTS_FILE
from training.language_messages import read_gettext_messages, read_mediawiki_messages

EXAMPLES_PER_LANGUAGE = 12_000
TO_LATIN = str.maketrans(dict(zip("абвгдђежзијклмнопрстћуфхцчш", "abvgdđežzijklmnoprstćufhcčš", strict=True)))
TO_LATIN |= str.maketrans({"љ": "lj", "њ": "nj", "џ": "dž"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option in ("--mediawiki", "--libreoffice"):
        parser.add_argument(option, type=Path, required=True)
    arguments, rng, tables = parser.parse_args(), random.Random(0), NgramTables()
    wiki = read_mediawiki_messages(arguments.mediawiki)
    texts = []
    for wiki_code, locale in (("bs", "bs"), ("hr", "hr"), ("sr-ec", "sr")):
        sources = [wiki[wiki_code], read_gettext_messages(arguments.libreoffice, locale)]
        for _ in range(EXAMPLES_PER_LANGUAGE):
            text = " ".join(rng.sample(rng.choice(sources), rng.randint(2, 8)))
            texts.append(sample_bytes(text.lower().translate(TO_LATIN), 2000))
    ids = [ngrams.ids for ngrams in tables.count_ngrams(texts)]
    columns, row_offsets = np.concatenate(ids), np.cumsum([0, *map(len, ids)], dtype=np.int32)
    features = csr_array((np.ones(len(columns)), columns, row_offsets), shape=(len(ids), tables.ngram_count))
    model = LogisticRegression(C=0.02, fit_intercept=False, max_iter=300).fit(
        features, np.repeat(range(3), EXAMPLES_PER_LANGUAGE)
    )
    weights = np.where(np.abs(model.coef_).max(axis=0) > 0.02, model.coef_, 0)
    np.savez_compressed(WEIGHTS_FILE, weights=weights.T.astype(np.float16))


if __name__ == "__main__":
    main()
