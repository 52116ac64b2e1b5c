"""Imports a user's function from the source code that was fingerprinted, so that workers need no copy of its files."""

import importlib
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.stages.annotate.source import FunctionCode, ModuleSource, read_function_code

MAX_ERROR_CHARACTERS = 300
MAX_CACHED_IMPORTERS = 16

_MODULES_LOCK = threading.RLock()  # `sys.modules` is shared by all threads


@contextmanager
def open_function(code: FunctionCode) -> Iterator[Callable[..., Any]]:
    """Yield the function. Whatever its import or a call raises becomes a `FinepdfsError` with the file and line."""
    from polars.exceptions import PanicException

    reference = code.reference
    if not code.modules and read_function_code(reference).identity != code.identity:
        raise FinepdfsError(f"This worker has another version of {reference.module}. Install the same one everywhere.")
    with _MODULES_LOCK, _get_importer(code.modules).activate_modules():
        try:
            module = importlib.import_module(reference.module)
            if not callable(function := getattr(module, reference.function, None)):
                raise FinepdfsError(f"{module.__file__} has no function {reference.function}.")
            yield function
        except FinepdfsError:
            raise
        except (Exception, SystemExit, PanicException) as error:
            raise FinepdfsError(_describe_error(error, code)) from error


def _describe_error(error: BaseException, code: FunctionCode) -> str:
    packages = {name.partition(".")[0] for name in (code.reference.module, *(m.name for m in code.modules))}
    locations = [
        f" at {Path(frame.f_code.co_filename).name} line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] in packages
    ]
    message = str(error).strip().partition("\n")[0][:MAX_ERROR_CHARACTERS]
    return f"{type(error).__name__}{''.join(locations[-1:])}: {message}"


class _SourceLoader(SourceFileLoader):
    """Compiles the given source instead of the file or its cached bytecode. Data files are still read from disk."""

    def __init__(self, module: ModuleSource) -> None:
        super().__init__(module.name, module.path)
        self._source = module.source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._source, self.path, "exec")


class _SourceImporter(MetaPathFinder):
    """Keeps its modules out of `sys.modules` between calls, so that they neither hide nor reuse other versions."""

    def __init__(self, modules: Sequence[ModuleSource]) -> None:
        self._sources = {module.name: module for module in modules}
        self._packages = {name.partition(".")[0] for name in self._sources}
        self._loaded_modules: dict[str, ModuleType] = {}

    @contextmanager
    def activate_modules(self) -> Iterator[None]:
        hidden_modules = self._swap_modules(self._loaded_modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._loaded_modules = self._swap_modules(hidden_modules)

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if source := self._sources.get(fullname):
            return spec_from_file_location(fullname, source.path, loader=_SourceLoader(source))
        is_namespace_package = any(name.startswith(f"{fullname}.") for name in self._sources)
        return ModuleSpec(fullname, None, is_package=True) if is_namespace_package else None

    def _swap_modules(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._packages]
        removed_modules = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(modules)
        return removed_modules


@lru_cache(MAX_CACHED_IMPORTERS)
def _get_importer(modules: tuple[ModuleSource, ...]) -> _SourceImporter:
    """Cache the importer, so that a module loads its models once in each process."""
    return _SourceImporter(modules)
