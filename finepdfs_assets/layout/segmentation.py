"""Splits the regions of a document into paragraphs."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.blocks import Fragment, Label
from finepdfs_assets.layout.classifier import Candidates, Classifier, Model, stack_signals
from finepdfs_assets.layout.hyphenation import HYPHENS
from finepdfs_assets.layout.paragraph import Paragraph
from finepdfs_assets.layout.signals.line_pairs import MIN_GAP_EMS, LinePairs
from finepdfs_assets.layout.signals.line_table import LineTable
from finepdfs_assets.layout.signals.text import Character, Marker

type Mask = NDArray[np.bool_]  # a value for each line

MIN_BREAK_PROBABILITY = 0.5


def split_paragraphs(table: LineTable, pairs: LinePairs, classify: Classifier) -> list[Paragraph]:
    """Return the paragraphs of `table`. Formulas and monospaced code have their label, and all others are `TEXT`."""
    slack = pairs.shortfall[table.previous] - table.first_word_width  # of the line above
    starts = _find_certain_starts(table) | _find_listing_edges(table, slack)
    starts |= _find_starts_after_phrases(table, pairs) | _find_verse_lines(table) | _find_contact_starts(table)
    continues_code = table.is_code & table.is_code[table.previous]
    lower = np.flatnonzero(~(starts | continues_code | _find_certain_wraps(table, pairs, slack)))
    if len(lower):

        def get_fragments(row: int) -> Sequence[Fragment]:
            return table.get_fragment(lower[row] - 1, lower[row]), table.get_fragment(lower[row], lower[row] + 1)

        signals = stack_signals(pairs.compute_signals(lower - 1, lower), len(lower))
        starts[lower] = classify(Candidates(Model.BREAKS, *signals, get_fragments))[:, 1] > MIN_BREAK_PROBABILITY
    return _build_paragraphs(table, pairs, np.flatnonzero(starts))


_PSEUDOCODE_COMMENT = " ▷ "  # it is set flush right, so its line looks full
_has_page_reference = re.compile(r", (?!(?:19|20)\d\d)\d{1,4}(?:[–-]\d+)?$").search


def _find_certain_starts(table: LineTable) -> Mask:
    """Find the starts of regions, the edges of formulas, bullets, notes, and the entries of lists of any kind."""
    is_indexed = table.match_texts(lambda text: _has_page_reference(text[-12:]), table.ending == Character.DIGIT)
    is_numbered = (table.marker == Marker.NUMBER) & (table.in_sequence > 0)
    above = table.previous
    is_dashed = table.marker == Marker.DASH
    is_entry = is_dashed & (is_dashed & (table.ending >= Character.SEMICOLON))[above] & (table.x0 == table.x0[above])
    is_entry |= table.is_contents_entry[above] | (is_indexed & is_indexed[above]) | (is_numbered & is_numbered[above])
    is_entry |= np.array([_PSEUDOCODE_COMMENT in text for text in table.texts])[above]
    is_item = (is_entry | table.is_note | (table.marker == Marker.BULLET)) & ~table.is_code
    return (table.position == 0) | table.is_display | table.is_display[above] | is_item


MIN_PHRASE_SLACK_EMS = 10
MAX_FUNCTION_WORD_CHARACTERS = 4


def _find_starts_after_phrases(table: LineTable, pairs: LinePairs) -> Mask:
    """Find the capitalized lines below a capitalized line that is far shorter than its neighbours and may be whole."""
    is_capitalized = (table.opening == Character.UPPERCASE) & ~table.is_code
    is_phrase = is_capitalized & (table.ending == Character.LOWERCASE) & (table.marker == 0)
    is_phrase &= table.last_word_length > MAX_FUNCTION_WORD_CHARACTERS
    slack = pairs.near_shortfall[table.previous] - table.first_word_width
    is_flush = np.abs(table.x0 - table.x0[table.previous]) < ALIGNMENT_TOLERANCE_EMS * table.size
    return is_capitalized & is_flush & is_phrase[table.previous] & (slack > MIN_PHRASE_SLACK_EMS)


def _find_contact_starts(table: LineTable) -> Mask:
    """Find the lines of a contact block, except those that continue the phrase of the line above."""
    is_open = table.match_texts(_has_open_ending, table.is_contact)
    return table.match_texts(_can_start_phrase, table.is_contact) & ~is_open[table.previous]


def _can_start_phrase(text: str) -> bool:
    return not text[0].islower() or "@" in text


MAX_PHRASE_LOWERCASE_WORDS = 5


def _has_open_ending(text: str) -> bool:
    """Return whether `text` is prose, or ends with a hyphen or a word such as `of`."""
    words = text.split()
    is_lowercase = [word.isalpha() and word.islower() for word in words]
    has_function_word = is_lowercase[-1] and len(words[-1]) <= MAX_FUNCTION_WORD_CHARACTERS
    return text[-1] in HYPHENS or has_function_word or sum(is_lowercase) > MAX_PHRASE_LOWERCASE_WORDS


MIN_VERSE_LINES = 4


def _find_verse_lines(table: LineTable) -> Mask:
    """Find the regions that are much narrower than their column, and whose every line starts with a capital."""
    is_capitalized = (table.opening == Character.UPPERCASE) & (table.capitals == 0) & ~table.is_code
    is_narrow = table.column_right - table.right > MIN_PHRASE_SLACK_EMS * table.size
    return (table.average_by_region(is_capitalized) == 1) & (table.region_length >= MIN_VERSE_LINES) & is_narrow


MAX_FULL_LINE_SLACK_EMS = 1.5  # allows for the error in the estimated width of a word


def _find_listing_edges(table: LineTable, slack: NDArray[np.float32]) -> Mask:
    """Find where monospaced lines start and end that cannot be wrapped prose, because one of them is not full."""
    is_edge = (table.is_code != table.is_code[table.previous]) | (table.position == 0)
    run_index = np.cumsum(is_edge) - 1
    is_listing = np.bincount(run_index, table.is_code & ~is_edge & (slack > MAX_FULL_LINE_SLACK_EMS))[run_index] > 0
    return is_edge & (is_listing | is_listing[table.previous])


MIN_WRAPPED_WIDTH_EMS = 10
MIN_WRAPPED_WORDS = 4
MIN_PROSE_WIDTH_EMS = 18
ALIGNMENT_TOLERANCE_EMS = 0.3
MIN_SPACED_FRACTION = 0.85  # of the paragraphs


def _find_certain_wraps(table: LineTable, pairs: LinePairs, slack: NDArray[np.float32]) -> Mask:
    """Find the lines that are set flush and close below a full line, and that nothing marks as a start.

    They continue a sentence, or the document puts space between paragraphs. These are most lines.
    """
    above = table.previous
    continues_sentence = (
        (table.opening == Character.LOWERCASE)
        & (table.ending[above] <= Character.LOWERCASE)
        & (pairs.near_shortfall[above] < table.first_word_width)
        & (table.width[above] > MIN_WRAPPED_WIDTH_EMS)
        & (table.word_count[above] >= MIN_WRAPPED_WORDS)
    )
    is_wide_in_same_font = (table.width[above] > MIN_PROSE_WIDTH_EMS) & (table.font == table.font[above])
    has_open_ending = (table.ending == Character.CASELESS) | (table.ending == Character.COMMA)
    continues_caseless_sentence = (table.opening == Character.CASELESS) & has_open_ending[above] & (slack < 0)
    lacks_space = (
        (pairs.spaced_fraction > MIN_SPACED_FRACTION)
        & (table.ending[above] == Character.TERMINATOR)
        & (slack < MAX_FULL_LINE_SLACK_EMS)
        & (table.opening == Character.UPPERCASE)
    )
    is_flush = np.abs(table.x0 - table.x0[above]) < ALIGNMENT_TOLERANCE_EMS * table.size
    is_close = ~pairs.has_gap_above & (table.pitch < pairs.min_pitch + MIN_GAP_EMS)
    is_wrap = continues_sentence | ((continues_caseless_sentence | lacks_space) & is_wide_in_same_font)
    return is_wrap & is_flush & is_close & (table.marker == 0) & ~table.is_code


def _build_paragraphs(table: LineTable, pairs: LinePairs, starts: NDArray[np.intp]) -> list[Paragraph]:
    columns = (
        table.region_index[starts],
        table.position[starts],
        table.is_display[starts],
        np.logical_and.reduceat(table.is_code, starts),
        ((table.position > 0) & ~pairs.has_gap_above)[starts],
    )
    paragraphs = []
    for (start, stop), region_index, position, is_display, is_code, follows_closely in zip(
        pairwise([*starts.tolist(), len(table)]), *[column.tolist() for column in columns], strict=True
    ):
        region = table.regions[region_index]
        fragment = Fragment(region.geometry.number, region.page_lines[position : position + stop - start])
        label = Label.FORMULA if is_display else Label.CODE if is_code else Label.TEXT
        paragraphs.append(
            Paragraph(region, start, stop, table.lines[start:stop], [fragment], label, 0, follows_closely)
        )
    return paragraphs
