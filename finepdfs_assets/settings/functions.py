"""Parses and locates the functions that settings name as `module:function`. Nothing is imported here."""

import importlib.util
import os
import site
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from finepdfs_assets.environment import expand_home


@dataclass(frozen=True)
class FunctionReference:
    directory: str
    """The directory that contains the top-level module or package, or "" for the import path."""
    module: str
    function: str

    @classmethod
    def parse(cls, value: str) -> Self:
        """Parse `[directory/]module[.py]:function`. Raise `ValueError` for any other form."""
        location, _, function = value.rpartition(":")
        directory, module = os.path.split(location.strip())
        module, function = module.removesuffix(".py"), function.strip()
        if not all(name.isidentifier() for name in (*module.split("."), function)):
            raise ValueError("write it as module:function, such as my_package.features:count_citations")
        if module == "__main__":
            raise ValueError("workers can't import __main__; move the function to a module of its own")
        return cls(directory, module, function)

    def __str__(self) -> str:
        return f"{os.path.join(self.directory, self.module)}:{self.function}"

    def find_root(self) -> Path | None:
        """Return the directory from which the module is imported: `directory`, or one on the import path."""
        roots = [expand_home(self.directory)] if self.directory else []
        roots += [Path(entry) for entry in sys.path if os.path.abspath(entry) != os.getcwd()]
        with suppress(ImportError, ValueError):  # an editable install has a finder instead of a path entry
            spec = importlib.util.find_spec(self.module.partition(".")[0])
            roots += [Path(path).parent for path in (spec and spec.submodule_search_locations) or ()]
            roots += [Path(spec.origin).parent] if spec and spec.has_location and spec.origin else []
        return next((root.resolve() for root in (*roots, Path()) if find_module_file(root, self.module)), None)


def find_module_file(root: Path, module: str) -> Path | None:
    path = root.joinpath(*module.split("."))
    return next(filter(os.path.isfile, (path / "__init__.py", path.with_suffix(".py"))), None)


def list_site_directories() -> list[Path]:
    return [Path(path).resolve() for path in (*site.getsitepackages(), site.getusersitepackages())]


def pin_function(value: str, directories: Iterable[Path]) -> str:
    """Prefix `value` with the directory of its module, unless that is installed, so that it loads from anywhere.

    `directories` are searched before the import path. An invalid `value` is left for validation to report.
    """
    try:
        reference = FunctionReference.parse(value)
    except ValueError:
        return value
    roots = (directory / os.path.expanduser(reference.directory) for directory in directories)
    root = next((root.resolve() for root in roots if find_module_file(root, reference.module)), None)
    if (root := root or reference.find_root()) is None:
        return value
    return str(replace(reference, directory="" if root in list_site_directories() else str(root)))
