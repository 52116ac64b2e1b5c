"""Selects the top-level statements of a module that a function can depend on."""

import ast
import builtins
from collections.abc import Collection, Iterator

DYNAMIC_LOOKUPS = {"globals", "vars", "eval", "exec", "modules"}
"""With one of these names, code can use a definition without naming it."""

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def select_statements(tree: ast.Module, names: Collection[str] | None) -> list[ast.stmt]:
    """Return the statements that define `names` (default: all) or what they use, and those that may have effects."""
    statements = [statement for statement in tree.body if not _is_inert(statement)]
    if names is None:
        return statements
    statements = [part for statement in statements for part in _split_import(statement)]
    imported_names = {name for s in statements if isinstance(s, ast.Import | ast.ImportFrom) for name in _list_bound(s)}
    triggers = [_list_triggers(statement, imported_names) for statement in statements]
    used_names, selected = set(names), set[int]()
    while added := [
        index
        for index, trigger in enumerate(triggers)
        if index not in selected and (not trigger or trigger & used_names or DYNAMIC_LOOKUPS & used_names)
    ]:
        selected.update(added)
        used_names.update(name for index in added for name in _iter_names(statements[index]))
    return [statements[index] for index in sorted(selected)]


def _is_inert(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or (
        isinstance(statement, ast.If)
        and not statement.orelse
        and ast.unparse(statement.test) == "__name__ == '__main__'"
    )


def _split_import(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _list_triggers(statement: ast.stmt, imported_names: set[str]) -> set[str]:
    """Return the names whose use selects `statement`. Without any, it is always selected."""
    names = _list_bound(statement)
    if isinstance(statement, _DEFINITIONS):  # the module's own decorator or base class may register it
        parents = [*statement.decorator_list, *getattr(statement, "bases", ())]
        if any(isinstance(n, ast.Name) and _is_local(n.id, imported_names) for p in parents for n in ast.walk(p)):
            return set()
    return set() if "*" in names or "__getattr__" in names else names


def _is_local(name: str, imported_names: set[str]) -> bool:
    return name not in imported_names and not hasattr(builtins, name)


def _list_bound(statement: ast.stmt) -> set[str]:
    """Return the names that `statement` binds, or none if it is not a plain definition."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {statement.name}
        case ast.Import() | ast.ImportFrom():
            return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) if name != "_":
            return {name}
    return set()


def _iter_names(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute) and node.attr in DYNAMIC_LOOKUPS:
            yield node.attr
