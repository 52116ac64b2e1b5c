"""Turn PDFs into LLM training corpora. Each name is imported on first use, so that the command starts quickly."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from finepdfs_assets.api import DocumentError, FinepdfsError, build, diff, export, extract, extract_pdf, status

__all__ = ["DocumentError", "FinepdfsError", "build", "diff", "export", "extract", "extract_pdf", "status"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("finepdfs_assets.api"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
