"""Reads the source code of a user's function: its module, and the user's modules that it imports."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.functions import FunctionReference, find_module_file, list_site_directories
from finepdfs_assets.stages.annotate.definitions import select_statements

type Import = tuple[str, str | None]
"""A module, and the name that is imported from it, or None for the whole module."""


@dataclass(frozen=True)
class ModuleSource:
    name: str
    path: str
    source: str

    @property
    def is_package(self) -> bool:
        return Path(self.path).name == "__init__.py"


@dataclass(frozen=True)
class FunctionCode:
    reference: FunctionReference
    identity: str
    """A hash of the statements that the function can depend on, without comments, layout and paths."""
    modules: tuple[ModuleSource, ...]
    """The modules that are sent to workers. An installed package has none: each worker imports its own copy."""


def read_function_code(reference: FunctionReference) -> FunctionCode:
    """Raise `FinepdfsError` if the module is missing, or if one of its files is not valid Python."""
    if (root := reference.find_root()) is None:
        raise FinepdfsError(
            f"There is no module {reference.module} in {reference.directory or 'the working directory'}, beside the "
            "settings file, or among the installed packages."
        )
    reader = _ModuleReader(root, reference.module.partition(".")[0])
    try:
        identity = compute_fingerprint(reference.function, reader.list_used_statements(reference))
    except RecursionError, MemoryError:  # Python's parser raises either
        raise FinepdfsError(f"An expression in {reference.module} is nested too deeply. Split it.") from None
    return FunctionCode(reference, identity, () if reader.is_installed else reader.list_modules(reference.module))


class _ModuleReader:
    def __init__(self, root: Path, package: str) -> None:
        self.root = root
        self.package = package
        self.is_installed = root in list_site_directories()
        self._modules: dict[str, tuple[ModuleSource, ast.Module] | None] = {}

    def list_used_statements(self, reference: FunctionReference) -> list[tuple[str, str]]:
        pending: list[Import] = [(reference.module, reference.function)]
        visited, used = set(pending), set()
        while pending:
            module_name, name = pending.pop()
            if parsed := self._parse_module(module_name):
                statements = select_statements(parsed[1], None if name is None else [name])
                used.add((module_name, "\n".join(map(ast.unparse, statements))))
                pending += (imports := set(_iter_imports(parsed[0], statements)) - visited)
                visited |= imports
        return sorted(used)

    def list_modules(self, entry_module: str) -> tuple[ModuleSource, ...]:
        """Return `entry_module`, its parent packages and all that they import from `root`."""
        pending, modules = [entry_module], dict[str, ModuleSource]()
        while pending:
            if (name := pending.pop()) and name not in modules:
                pending.append(name.rpartition(".")[0])
                if parsed := self._parse_module(name):
                    modules[name] = parsed[0]
                    pending += (module for module, _ in _iter_imports(parsed[0], parsed[1].body))
        return tuple(modules[name] for name in sorted(modules))

    def _parse_module(self, name: str) -> tuple[ModuleSource, ast.Module] | None:
        if name not in self._modules:
            self._modules[name] = None
            if self._is_own_package(name.partition(".")[0]) and (path := find_module_file(self.root, name)):
                try:
                    source = importlib.util.decode_source(path.read_bytes())
                    self._modules[name] = ModuleSource(name, str(path), source), ast.parse(source, path.name)
                except (OSError, SyntaxError, ValueError) as error:
                    raise FinepdfsError(f"{path} can't be read as Python: {error}") from None
        return self._modules[name]

    def _is_own_package(self, package: str) -> bool:
        """Return whether `package` is the user's. A file in `root` never replaces a library: it may be source data."""
        if package == self.package:
            return True
        is_library = package in (*sys.stdlib_module_names, __name__.partition(".")[0]) or any(
            (directory / package).is_dir() or find_module_file(directory, package)
            for directory in list_site_directories()
        )
        return not (self.is_installed or is_library)


def _iter_imports(module: ModuleSource, statements: Iterable[ast.stmt]) -> Iterator[Import]:
    package = module.name if module.is_package else module.name.rpartition(".")[0]
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            for parts in (alias.name.split(".") for alias in node.names):
                yield from ((".".join(parts[: index + 1]), None) for index in range(len(parts)))
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # loading the module reports an invalid relative import
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for name in (alias.name for alias in node.names):
                    yield from [(origin, None)] if name == "*" else [(origin, name), (f"{origin}.{name}", None)]
