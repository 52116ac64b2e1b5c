"""Derives the execution order, the phases and the inputs of each step from the steps' declarations."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from graphlib import TopologicalSorter
from itertools import groupby
from typing import Any, Protocol


class PartitionScope(StrEnum):
    """What an asset has one partition for. `CORPUS` is unpartitioned."""

    SOURCE = "source"
    LANGUAGE = "language"
    CORPUS = "corpus"


class Node(Protocol):
    """The declarations of a step that determine its position in a graph."""

    @property
    def name(self) -> str: ...
    @property
    def scope(self) -> PartitionScope: ...
    @property
    def deps(self) -> tuple[str, ...]: ...
    @property
    def is_language_index(self) -> bool: ...
    def expand_steps(self, settings: Any) -> list[Any]: ...


class Graph[S: Node]:
    """A validated set of steps. It is sent to workers, so the steps' classes must be importable there."""

    def __init__(self, steps: Iterable[S], is_expanded: bool = False) -> None:
        self._is_expanded = is_expanded
        steps = list(steps)
        self._steps = {step.name: step for step in steps}
        if duplicates := [name for name, count in Counter(step.name for step in steps).items() if count > 1]:
            raise ValueError(f"Several steps have the name {duplicates[0]!r}.")
        self._levels: dict[str, int] = {}
        self._ancestors: dict[str, set[str]] = {}
        self._corpus_inputs: dict[str, set[str]] = {}
        for step in steps:
            self._validate_deps(step)
        for name in TopologicalSorter({step.name: step.deps for step in steps}).static_order():
            self._resolve_inputs(self._steps[name])
        self._order = self._sort_steps(steps)

    def apply_settings(self, settings: Any) -> Graph[S]:
        """Return the graph with the steps that `settings` add. A graph that this method returned stays as it is."""
        if self._is_expanded:
            return self
        return Graph((added for step in self._order for added in step.expand_steps(settings)), is_expanded=True)

    def get_step(self, name: str) -> S:
        return self._steps[name]

    def list_steps(self, scope: PartitionScope | None = None) -> list[S]:
        """Return the steps of `scope`, or all, in execution order."""
        return [step for step in self._order if scope in (None, step.scope)]

    def list_names(self, scope: PartitionScope | None = None) -> list[str]:
        return [step.name for step in self.list_steps(scope)]

    def list_phases(self) -> list[list[S]]:
        """Return the groups of steps that share one run for each partition, in execution order."""
        return [list(steps) for _, steps in groupby(self._order, self._get_phase_key)]

    def list_ancestors(self, name: str) -> list[str]:
        """Return the steps on which `name` depends within one source or language, directly or not."""
        return [step.name for step in self._order if step.name in self._ancestors[name]]

    def list_chain(self, name: str) -> list[str]:
        """Return the ancestors of `name`, followed by `name`."""
        return [*self.list_ancestors(name), name]

    def list_corpus_inputs(self, name: str) -> list[str]:
        """Return the unpartitioned steps on which `name` depends, directly or through partitioned steps."""
        return [step.name for step in self._order if step.name in self._corpus_inputs[name]]

    def get_language_index(self) -> S | None:
        """Return the step that defines the language partitions."""
        return next((step for step in self._order if step.is_language_index), None)

    def _validate_deps(self, step: S) -> None:
        for name in step.deps:
            if name not in self._steps:
                raise ValueError(f"The step {step.name!r} depends on {name!r}, which is not in the graph.")
            if {step.scope, self._steps[name].scope} == {PartitionScope.SOURCE, PartitionScope.LANGUAGE}:
                raise ValueError(f"The step {step.name!r} can depend on {name!r} only through an unpartitioned step.")

    def _resolve_inputs(self, step: S) -> None:
        ancestors, corpus_inputs, level = set(), set(), 0
        for dep in map(self.get_step, step.deps):
            is_same_partition = dep.scope == step.scope != PartitionScope.CORPUS
            if is_same_partition:
                ancestors |= {dep.name, *self._ancestors[dep.name]}
            corpus_inputs |= {dep.name} if dep.scope == PartitionScope.CORPUS else self._corpus_inputs[dep.name]
            level = max(level, self._levels[dep.name] + (not is_same_partition))
        if step.scope == PartitionScope.LANGUAGE and not any(self._steps[n].is_language_index for n in corpus_inputs):
            raise ValueError(f"The language step {step.name!r} must depend on the language index, directly or not.")
        self._ancestors[step.name], self._corpus_inputs[step.name] = ancestors, corpus_inputs
        self._levels[step.name] = level

    def _get_phase_key(self, step: S) -> tuple[int, int]:
        return self._levels[step.name], list(PartitionScope).index(step.scope)

    def _sort_steps(self, steps: list[S]) -> list[S]:
        """Sort by phase. Within a phase, keep the order of `steps` as far as the dependencies allow."""
        ordered: dict[str, S] = {}

        def add_step(step: S) -> None:
            if step.name not in ordered:
                for name in step.deps:
                    add_step(self._steps[name])
                ordered[step.name] = step

        for step in steps:
            add_step(step)
        return sorted(ordered.values(), key=self._get_phase_key)
