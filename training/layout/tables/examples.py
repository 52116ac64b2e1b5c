"""Runs table detection on labelled pages, and records its proposals with their right answers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.forest import Forest
from finepdfs_assets.layout.font_sizes import infer_font_sizes
from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.rows import deduplicate_row, group_rows
from finepdfs_assets.layout.tables import PageText
from finepdfs_assets.layout.tables.borders import Borders
from finepdfs_assets.layout.tables.edges import adjust_extents
from finepdfs_assets.layout.tables.extent import NO_TABLE, predict_links
from finepdfs_assets.layout.tables.fragments import PageFragments
from finepdfs_assets.layout.tables.gate import select_candidate_lines
from finepdfs_assets.layout.tables.line_arrays import LineMeasurer
from finepdfs_assets.layout.tables.models import Proposals, evaluate_forest
from finepdfs_assets.layout.tables.page_graph import PageGraph
from finepdfs_assets.layout.tables.structure import find_structures
from finepdfs_assets.layout.tables.text_rows import group_text_rows
from training.layout.tables.pages import UNKNOWN, LabelledPage
from training.layout.tables.targets import ExtentTargets, StructureTargets

EXTENT_MODELS = ("members", "links", "edges")
MAX_EXAMPLES_PER_LABEL = {"members": 45, "links": 70, "gaps": 25, "wraps": 25, "column_spans": 25}  # in one call
NOISY_TABLE_FRACTION = 0.25  # they get false cell boundaries, from which the column model learns to reject them
FALSE_BOUNDARY_COUNT = 3
MIN_ROW_PITCH_POINTS = 4


class ExampleRecorder:
    """Records the proposals for `models`. Others are answered by `forests`, or else from the labels."""

    def __init__(self, models: Collection[str], forests: Mapping[str, Forest], seed: int) -> None:
        self.models, self.forests = models, forests
        self.random = np.random.default_rng(seed)
        self.names: dict[str, tuple[str, ...]] = {}
        self.examples: defaultdict[str, list[tuple[NDArray, ...]]] = defaultdict(list)

    def record_page(self, page: LabelledPage, geometry: PageGeometry, weight: float) -> None:
        """Record `page` with the lines and shapes of `geometry`, which may be a variant of its own."""
        lines = infer_font_sizes(geometry)
        rows = [deduplicate_row(row) for row in group_rows([line for line in lines if not line.turns])]
        candidates = select_candidate_lines(PageText(geometry, rows, [line for line in lines if line.turns]))
        if not (fragments := PageFragments(candidates, geometry)).fragments:
            return
        extents = ExtentTargets(page.table_boxes)
        if page.has_all_tables and set(self.models) & set(EXTENT_MODELS):
            graph = PageGraph([fragments], [geometry])
            predict = partial(self._record_proposals, targets=extents, weight=weight)
            if "members" in self.models or "links" in self.models:
                predict_links(graph, predict)
            if "edges" in self.models:
                for indices in self._shorten_tables(graph.lines.y, extents.find_tables(fragments.fragments)):
                    tables = np.full(len(graph.lines), NO_TABLE)
                    tables[indices] = 0
                    adjust_extents(graph, tables, predict)
        if page.has_cells and page.tables and set(self.models) - set(EXTENT_MODELS):
            table_indices = extents.find_tables(fragments.fragments)
            measurer = LineMeasurer(Borders(fragments.layers))
            for index, runs in enumerate(page.tables):
                table = [fragments.fragments[position] for position in (table_indices == index).nonzero()[0]]
                if len(text_rows := group_text_rows(table)) > 1:
                    targets = StructureTargets(runs, page.has_column_indices)
                    predict = partial(self._record_proposals, targets=targets, weight=weight)
                    find_structures([text_rows], np.zeros(1, np.intp), measurer, predict)

    def _shorten_tables(self, ys: NDArray, table_indices: NDArray) -> Iterator[NDArray]:
        """Yield the fragments of each table, often without some of its first and last text rows."""
        for table_index in range(table_indices.max() + 1):
            indices = (table_indices == table_index).nonzero()[0]
            if len(indices) > 3:
                rows = np.concatenate([[0], (np.diff(ys[indices]) > MIN_ROW_PITCH_POINTS).cumsum()])
                top, bottom = self.random.choice([0, 0, 0, 1, 2], 2) * (rows[-1] > 6)
                yield indices[(rows >= top) & (rows <= rows[-1] - bottom)]

    def _record_proposals(
        self, proposals: Proposals, targets: ExtentTargets | StructureTargets, weight: float
    ) -> NDArray:
        model, rows = proposals.model, proposals.rows
        if not len(rows):
            return np.zeros(len(rows))
        if model in self.models or model not in self.forests:
            labels = getattr(targets, f"label_{model}")(*proposals.subjects)
        if model in self.models:
            self.names[model] = proposals.names
            for label in (0, 1):
                indices = (labels == label).nonzero()[0]
                selected = self.random.permutation(indices)[: MAX_EXAMPLES_PER_LABEL.get(model, 40)]
                weights = np.full(len(selected), weight * (len(indices) / max(len(selected), 1)) ** 0.5)
                self.examples[model].append((rows[selected], labels[selected], weights))
        if model in self.forests:
            return evaluate_forest(self.forests[model], proposals)
        if model == "members":
            return np.zeros(len(rows))  # links need the probabilities of a trained model
        predictions = np.where(labels == UNKNOWN, _guess_labels(proposals), labels)
        if model == "gaps" and self.random.random() < NOISY_TABLE_FRACTION:
            predictions = np.maximum(predictions, self.random.random(len(rows)) < FALSE_BOUNDARY_COUNT / len(rows))
        return predictions


def _guess_labels(proposals: Proposals) -> NDArray | float:
    """Return plausible answers for unlabelled text, so that later proposals are made on a sound table."""
    if proposals.model == "gaps":
        return 1 - proposals.rows[:, proposals.names.index("is_space")]
    if proposals.model.endswith("spans"):
        return proposals.rows[:, proposals.names.index("extension")] == 0
    return float(proposals.model != "wraps")
