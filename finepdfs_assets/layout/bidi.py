"""Converts right-to-left text to logical order, from the positions of its glyphs.

Producers draw such text in visual order, in logical order, or run by run, so the drawing order is never used.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_BIDI_CLASSES = {"R": "R", "AL": "R", "L": "L", "EN": "1", "AN": "1", "ES": ".", "CS": ".", "ET": "$"}
_NUMBER = r"\$?1+(?:\.1+)*[%$]?"
_LEFT_TO_RIGHT_RUN = re.compile(rf"L(?:[^R]*L)?(?:[ .]?{_NUMBER})*|{_NUMBER}")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
_MIRRORED_BRACKETS = str.maketrans("()[]{}", ")(][}{")
_has_bracket = re.compile(r"[()\[\]{}]").search
# The terminator comes first if the line was set in a left-to-right paragraph.
_has_leading_terminator = re.compile(r"[.!?:][^\W\d](?:.*\w)?").fullmatch
_WELL_FORMED_BRACKET = re.compile(r"(?<!\w)[(\[{](?=\w)|(?<=\w)[)\]}](?!\w)")


def to_logical_order(visual: Sequence[str], right_to_left: bool) -> str:
    """Return the text of the clusters in `visual`, given from left to right, in a paragraph of the given direction."""
    classes = "".join(map(_classify_cluster, visual))
    if right_to_left:
        text = _reverse_run(visual, classes)
        return text[1:] + text[0] if _has_leading_terminator(text) else text
    parts = list(visual)
    for run in reversed(list(_RIGHT_TO_LEFT_RUN.finditer(classes))):
        parts[run.start() : run.end()] = [_reverse_run(visual[run.start() : run.end()], run.group())]
    return "".join(parts)


@lru_cache(maxsize=4096)
def _classify_cluster(cluster: str) -> str:
    return "%" if cluster in "%٪" else _BIDI_CLASSES.get(unicodedata.bidirectional(cluster[0]), " ")


def _reverse_run(visual: Sequence[str], classes: str) -> str:
    """Reverse `visual`, except for its left-to-right runs.

    Fonts map a mirrored bracket to its shape or to its meaning, so brackets are mirrored if more become well formed.
    """
    parts, end = [], 0  # from left to right: reversed text, then a left-to-right run, and so on
    for run in _LEFT_TO_RIGHT_RUN.finditer(classes) if "L" in classes or "1" in classes else ():
        parts += ["".join(visual[end : run.start()][::-1]), "".join(visual[run.start() : run.end()])]
        end = run.end()
    parts.append("".join(visual[end:][::-1]))
    plain = "".join(reversed(parts))
    if not _has_bracket(plain):
        return plain
    parts[::2] = [part.translate(_MIRRORED_BRACKETS) for part in parts[::2]]
    mirrored = "".join(reversed(parts))
    return max(plain, mirrored, key=lambda text: len(_WELL_FORMED_BRACKET.findall(text)))
