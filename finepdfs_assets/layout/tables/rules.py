"""Groups rules into connected grids."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from finepdfs_assets.layout.page import Box
from finepdfs_assets.layout.tables.borders import MAX_JUNCTION_GAP_POINTS, Rule

MIN_GRID_RULE_COUNT = 4


@dataclass(frozen=True, slots=True)
class RuleGrid:
    """A connected component of rules."""

    horizontal_rules: list[Rule]
    vertical_rules: list[Rule]
    box: Box

    @property
    def rule_count(self) -> int:
        return len(self.horizontal_rules) + len(self.vertical_rules)

    @property
    def row_count(self) -> int:
        return len({rule[0] for rule in self.horizontal_rules}) - 1

    @property
    def column_count(self) -> int:
        return len({rule[0] for rule in self.vertical_rules}) - 1

    @property
    def area(self) -> float:
        left, top, right, bottom = self.box
        return (right - left) * (bottom - top)


def find_rule_grids(horizontal_rules: list[Rule], vertical_rules: list[Rule]) -> list[RuleGrid]:
    """Return the connected components that have rules in both directions, by increasing area."""
    if not vertical_rules or len(horizontal_rules) < 2:
        return []
    grids = [
        RuleGrid(horizontal, vertical, _compute_grid_box(horizontal, vertical))
        for horizontal, vertical in _group_connected_rules(horizontal_rules, vertical_rules)
        if horizontal and vertical and len(horizontal) + len(vertical) >= MIN_GRID_RULE_COUNT
    ]
    return sorted(grids, key=lambda grid: grid.area)


def _group_connected_rules(horizontal: list[Rule], vertical: list[Rule]) -> list[tuple[list[Rule], list[Rule]]]:
    """Return the horizontal and the vertical rules of each connected component, using union-find."""
    parents = list(range(len(horizontal) + len(vertical)))

    def find_root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    gap, xs = MAX_JUNCTION_GAP_POINTS, [rule[0] for rule in vertical]
    reaches = [(node, start - gap, end + gap) for node, (_, start, end) in enumerate(vertical, len(horizontal))]
    for index, (y, x0, x1) in enumerate(horizontal):
        root = index
        for node, top, bottom in reaches[bisect_left(xs, x0 - gap) : bisect_right(xs, x1 + gap)]:
            if top <= y <= bottom and parents[node] != root:
                other_root = find_root(node)
                parents[root] = parents[node] = other_root
                root = other_root
    components: dict[int, tuple[list[Rule], list[Rule]]] = {}
    for index, rule in enumerate(horizontal + vertical):
        components.setdefault(find_root(index), ([], []))[index >= len(horizontal)].append(rule)
    return list(components.values())


def _compute_grid_box(horizontal: list[Rule], vertical: list[Rule]) -> Box:
    return (
        min(vertical[0][0], *(rule[1] for rule in horizontal)),
        min(horizontal[0][0], *(rule[1] for rule in vertical)),
        max(vertical[-1][0], *(rule[2] for rule in horizontal)),
        max(horizontal[-1][0], *(rule[2] for rule in vertical)),
    )
