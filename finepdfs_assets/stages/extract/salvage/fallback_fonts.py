"""Construction of a fallback for each missing font, from the way that the pages use it.

The pages are first interpreted with probe fonts substituted for the missing fonts. That yields each font's character
codes, which determine its encoding, and the distance from each text run to the next, which determines its glyph widths.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.stages.extract.salvage.encoding_inference import has_two_byte_codes, infer_encoding, unpack_codes
from finepdfs_assets.stages.extract.salvage.encodings import Encoding
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS, RecoveredObjects
from finepdfs_assets.stages.extract.salvage.to_unicode import format_to_unicode, read_to_unicode

PROBED_PAGES_PER_FONT = 12
PROBE_WIDTH_EMS = 10  # so wide that repositioning cannot be mistaken for kerning
PROBE_BASE_CODE_POINT = 0x4E00  # a probe font maps byte n to this code point plus n
MIN_KERN_EMS = 0.005
GLYPHS_PER_KERN = 50  # a font is kerned if more than one glyph in so many is
MAX_BASELINE_OFFSET_EMS = 0.01
MIN_SPACE_EMS = 0.15
MAX_SPACE_EMS = 0.8
DEFAULT_SPACE_EMS = 0.3

FIRST_FULL_WIDTH_CHARACTER = "\u2e80"
DEFAULT_WIDTH_EMS = 0.5
MIN_WIDTH_EMS, MAX_WIDTH_EMS = 0.1, 1.5
MIN_MEAN_WIDTH_EMS, MAX_MEAN_WIDTH_EMS = 0.15, 1.3  # of the glyphs of a run that is used for fitting
MIN_MEASURED_RUN_COUNT = 3
MAX_FITTED_GLYPH_COUNT = 256  # the most frequent
WIDTH_SCALES = np.arange(0.8, 1.25, 0.0125)  # applied to the widths of the reference typefaces
PRIOR_WEIGHT_RUNS = 3  # so many runs move a width halfway from the prior
INLIER_TOLERANCES_EMS = (1.0, 0.5, 0.25, 0.1)  # one for each iteration


@dataclass
class _FontUsage:
    """The byte runs that a font shows. A run's length is known if the next run starts on the same baseline."""

    runs: list[bytes] = field(default_factory=list)
    run_lengths: list[float] = field(default_factory=list)  # in ems, without kerning; 0 if unknown
    space_widths: list[float] = field(default_factory=list)  # the part of each length that a trailing space would be
    words: list[bytes] = field(default_factory=list)  # the same bytes, split at gaps
    is_kerned: bool = False


def replace_fonts(objects: RecoveredObjects, pages_by_font: Mapping[int, Sequence[int]]) -> None:
    """Replace the missing fonts. `pages_by_font` maps the xref of each to the indices of the pages that select it."""
    if not pages_by_font:
        return
    document = objects.document
    unicode_maps = _read_unicode_maps(objects)
    declared_maps = {font: _find_declared_map(objects, font, unicode_maps) for font in pages_by_font}
    probe_map = _add_to_unicode(objects, {byte: chr(PROBE_BASE_CODE_POINT + byte) for byte in range(256)}, 1)
    for font in pages_by_font:
        document.update_object(font, _format_simple_font(f"Probe{font}", probe_map, [PROBE_WIDTH_EMS] * 256))
    usages = _probe_pages(document, _sample_pages(pages_by_font))
    for font, declared_map in declared_maps.items():
        _write_fallback_font(objects, font, usages[f"Probe{font}"], declared_map, list(unicode_maps.values()))
    mupdf.pdf_empty_store(objects.pdf)  # evicts the probe fonts from MuPDF's cache


def _read_unicode_maps(objects: RecoveredObjects) -> dict[int, Encoding]:
    xrefs = objects.iter_untyped_streams()
    return {xref: encoding for xref in xrefs if (encoding := read_to_unicode(objects.read_stream(xref)))}


def _find_declared_map(objects: RecoveredObjects, font: int, unicode_maps: Mapping[int, Encoding]) -> Encoding | None:
    xrefs = objects.get_references(font, "ToUnicode") if font in objects else []
    return next((unicode_maps[xref] for xref in xrefs if xref in unicode_maps), None)


def _write_fallback_font(
    objects: RecoveredObjects,
    font: int,
    usage: _FontUsage,
    declared_map: Encoding | None,
    unicode_maps: Sequence[Encoding],
) -> None:
    is_two_byte = has_two_byte_codes(usage.runs)
    runs = [unpack_codes(run, is_two_byte) for run in usage.runs]
    words = [unpack_codes(word, is_two_byte) for word in usage.words]
    encoding = declared_map or infer_encoding(words, is_two_byte, usage.is_kerned, unicode_maps)
    widths = _estimate_widths(runs, usage, encoding)
    encoding = dict.fromkeys(widths if is_two_byte else range(256), "\ufffd") | encoding
    name, to_unicode = f"Fallback{font}", _add_to_unicode(objects, encoding, 2 if is_two_byte else 1)
    if is_two_byte:
        source = _format_composite_font(name, to_unicode, widths)
    else:
        source = _format_simple_font(name, to_unicode, [widths.get(code, DEFAULT_WIDTH_EMS) for code in range(256)])
    objects.document.update_object(font, source)


def _sample_pages(pages_by_font: Mapping[int, Sequence[int]]) -> list[int]:
    """Return the indices of the pages to probe, evenly spaced for each font."""
    sample: set[int] = set()
    for indices in sorted(pages_by_font.values(), key=len):
        if len(sample.intersection(indices)) < PROBED_PAGES_PER_FONT:
            sample.update(indices[:: len(indices) // PROBED_PAGES_PER_FONT + 1])
    return sorted(sample)


def _probe_pages(document: pymupdf.Document, page_indices: Sequence[int]) -> defaultdict[str, _FontUsage]:
    """Return the usage of each probe font, by font name."""
    usages: defaultdict[str, _FontUsage] = defaultdict(_FontUsage)
    for index in page_indices:
        with suppress(*MUPDF_ERRORS):
            spans = [span for span in document[index].get_texttrace() if span["chars"] and span["size"] > 0]
            for span, next_span in zip(spans, [*spans[1:], None], strict=False):
                if span["font"].startswith("Probe"):
                    _record_runs(span, next_span["chars"][0][2] if next_span else (0, -1e9), usages[span["font"]])
    return usages


def _record_runs(span: dict, next_origin: tuple[float, float], usage: _FontUsage) -> None:
    """Split `span` into runs and words, and add them to `usage`."""
    codes = bytes((char[0] - PROBE_BASE_CODE_POINT) % 256 for char in span["chars"])
    cosine, sine = span["dir"]
    origins = np.array([*(char[2] for char in span["chars"]), next_origin]) / span["size"]
    x, y = np.array([[cosine, sine], [-sine, cosine]]) @ origins.T
    shifts = np.diff(x) - PROBE_WIDTH_EMS
    distances = abs(shifts[:-1])
    run_breaks = ~(distances < PROBE_WIDTH_EMS / 3)
    kern_count = np.count_nonzero((distances > MIN_KERN_EMS) & (distances < MIN_SPACE_EMS))
    usage.is_kerned |= bool(kern_count > len(codes) / GLYPHS_PER_KERN)
    word_breaks = distances > MIN_SPACE_EMS
    if np.count_nonzero(run_breaks) > len(codes) / 3:  # each glyph is positioned separately, and spaces are glyphs
        word_breaks = abs(np.diff(y[:-1])) > MAX_BASELINE_OFFSET_EMS
    usage.words += [codes[start:end] for start, end in _split_at_breaks(word_breaks)]
    for start, end in _split_at_breaks(run_breaks):
        kerns = shifts[start : end - 1].tolist()
        has_same_baseline = abs(y[end] - y[start]) < MAX_BASELINE_OFFSET_EMS
        spaces = (kern for kern in reversed(kerns) if MIN_SPACE_EMS < kern < MAX_SPACE_EMS)
        usage.runs.append(codes[start:end])
        usage.run_lengths.append(x[end] - x[start] - sum(kerns) if has_same_baseline else 0)
        usage.space_widths.append(next(spaces, DEFAULT_SPACE_EMS))


def _split_at_breaks(breaks: NDArray[np.bool_]) -> Iterable[tuple[int, int]]:
    """Return the start and the end of each segment. `breaks[i]` is whether one ends after element `i`."""
    return pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1])


@cache
def _get_reference_widths(character: str) -> tuple[float, ...]:
    """Return the width of `character` in Times, Helvetica and Courier, in ems."""
    if character >= FIRST_FULL_WIDTH_CHARACTER and character != "\ufffd":
        return 1, 1, 1
    text = character if character.isascii() else "n"
    return tuple(pymupdf.get_text_length(text, font, 1) for font in ("tiro", "helv", "cour"))


def _estimate_widths(runs: Sequence[Sequence[int]], usage: _FontUsage, encoding: Encoding) -> dict[int, float]:
    """Return the width of each code in ems: fitted to the measured `runs` if there are enough, else that of Times."""
    used_codes, counts = np.unique(np.array([code for run in runs for code in run], int), return_counts=True)
    frequent_codes = used_codes[np.argsort(-counts, kind="stable")].tolist()
    unused_codes = sorted(encoding.keys() - set(frequent_codes))
    codes = [*frequent_codes, *(code for code in unused_codes if encoding[code] < FIRST_FULL_WIDTH_CHARACTER)]
    if not codes:
        return {}
    reference_widths = np.array([_get_reference_widths(encoding.get(code, "n")) for code in codes])
    measurements = _collect_measurements(runs, usage, frequent_codes[:MAX_FITTED_GLYPH_COUNT])
    widths = reference_widths[:, 0]
    if len(measurements) >= MIN_MEASURED_RUN_COUNT:
        widths = _fit_widths(reference_widths, *map(np.array, zip(*measurements, strict=True)))
    return dict(zip(codes, widths.tolist(), strict=True))


def _collect_measurements(
    runs: Sequence[Sequence[int]], usage: _FontUsage, codes: Sequence[int]
) -> list[tuple[NDArray, float, float]]:
    """Return the count of each of `codes`, the length and the space width of each run with a plausible length."""
    indices = {code: index for index, code in enumerate(codes)}
    return [
        (np.bincount([indices[code] for code in run], minlength=len(indices)), length, space_width)
        for run, length, space_width in zip(runs, usage.run_lengths, usage.space_widths, strict=True)
        if run and MIN_MEAN_WIDTH_EMS < length / len(run) < MAX_MEAN_WIDTH_EMS and all(code in indices for code in run)
    ]


def _fit_widths(reference_widths: NDArray, glyph_counts: NDArray, lengths: NDArray, space_widths: NDArray) -> NDArray:
    """Fit glyph widths by ridge regression toward the scaled reference typeface that matches `lengths` best.

    A run's length can include a space or the gap to the next table column, so only runs with a small residual count.
    """
    fitted_count = glyph_counts.shape[1]

    def compute_residuals(predicted: NDArray) -> NDArray:
        without_space, with_space = lengths - predicted, lengths - space_widths - predicted
        return np.where(abs(without_space) < abs(with_space), without_space, with_space)

    typefaces = (reference_widths.T[:, None, :] * WIDTH_SCALES[:, None]).reshape(-1, len(reference_widths))
    losses = np.sqrt(np.minimum(abs(compute_residuals(typefaces[:, :fitted_count] @ glyph_counts.T)), 1)).sum(axis=1)
    prior = typefaces[np.argmin(losses)]
    is_monospace = not np.ptp(prior[:fitted_count])
    widths = prior.copy()
    for tolerance in () if is_monospace else INLIER_TOLERANCES_EMS:
        residuals = compute_residuals(glyph_counts @ widths[:fitted_count])
        is_inlier = abs(residuals) < tolerance
        inliers = glyph_counts[is_inlier].astype(float)
        hessian = inliers.T @ inliers + PRIOR_WEIGHT_RUNS * np.eye(fitted_count)
        gradient = inliers.T @ residuals[is_inlier] - PRIOR_WEIGHT_RUNS * (widths - prior)[:fitted_count]
        widths[:fitted_count] += np.linalg.solve(hessian, gradient)
    return np.clip(widths, MIN_WIDTH_EMS, MAX_WIDTH_EMS)


def _add_to_unicode(objects: RecoveredObjects, encoding: Encoding, bytes_per_code: int) -> int:
    """Add a ToUnicode stream for `encoding`, and return its xref."""
    xref = objects.add_object("<<>>")
    objects.document.update_stream(xref, format_to_unicode(encoding, bytes_per_code), compress=False)
    return xref


def _format_simple_font(name: str, to_unicode: int, widths: Sequence[float]) -> str:
    return (
        f"<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding/ToUnicode {to_unicode} 0 R"
        f"/FirstChar 0/LastChar 255/Widths[{' '.join(f'{width * 1000:.0f}' for width in widths)}]>>"
    )


def _format_composite_font(name: str, to_unicode: int, widths: Mapping[int, float]) -> str:
    width_entries = " ".join(f"{code}[{width * 1000:.0f}]" for code, width in widths.items())
    return (
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding/Identity-H/ToUnicode {to_unicode} 0 R/DescendantFonts"
        f"[<</Type/Font/Subtype/CIDFontType2/BaseFont/{name}/DW 1000/W[{width_entries}]"
        f"/FontDescriptor<</FontName/{name}/Flags 32>>/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)>>>>]>>"
    )
