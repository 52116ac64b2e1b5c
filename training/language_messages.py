"""Translated interface messages, as training text for the language model."""

import gettext
import json
import re
from collections import defaultdict
from pathlib import Path

from finepdfs_assets.stages.language.prose import extract_prose

MIN_BYTES = 30
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}+|\[\[.*?\]\]|<.*?>|\$\d|''+|~")


def read_mediawiki_messages(directory: Path) -> dict[str, list[str]]:
    """Return MediaWiki language code -> messages."""
    messages = defaultdict(list)
    for path in sorted(directory.rglob("i18n/*.json")):
        messages[path.stem] += _extract_sentences(json.loads(path.read_text("utf-8")).values())
    return messages


def read_gettext_messages(directory: Path, locale: str) -> list[str]:
    messages = []
    for path in sorted(directory.rglob(f"{locale}/LC_MESSAGES/*.mo")):
        with path.open("rb") as stream:
            catalogue = gettext.GNUTranslations(stream)._catalog
        messages += _extract_sentences(text for key, text in catalogue.items() if key and not str(key).endswith(text))
    return messages


def _extract_sentences(messages) -> list[str]:
    texts = (extract_prose(_PLACEHOLDER.sub("", message)) for message in messages if isinstance(message, str))
    return [text for text in texts if len(text.encode()) >= MIN_BYTES]
