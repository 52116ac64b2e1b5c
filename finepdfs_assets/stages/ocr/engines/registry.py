"""Maps the value of `ocr.engine` to an engine."""

import inspect
import pkgutil

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.engines.base import Engine
from finepdfs_assets.stages.ocr.engines.builtin import BuiltInEngine
from finepdfs_assets.stages.ocr.engines.disabled import DisabledEngine
from finepdfs_assets.stages.ocr.engines.lmdeploy import LmdeployEngine
from finepdfs_assets.stages.ocr.engines.rapidocr import RapidOcrEngine
from finepdfs_assets.stages.ocr.engines.server import ServerEngine
from finepdfs_assets.stages.ocr.engines.tesseract import TesseractEngine

ENGINES: dict[str, type[Engine]] = {
    "builtin": BuiltInEngine,
    "rapidocr": RapidOcrEngine,
    "tesseract": TesseractEngine,
    "server": ServerEngine,
    "lmdeploy": LmdeployEngine,
    "none": DisabledEngine,
}
"""Keyed by `settings.ocr.BUILT_IN_ENGINES`."""


def create_engine(settings: Settings) -> Engine:
    """Return the engine that `ocr.engine` names: a key of `ENGINES`, or an import path such as `module:Class`."""
    name = settings.ocr.engine
    return (ENGINES.get(name) or _import_engine_class(name))(settings)


def _import_engine_class(import_path: str) -> type[Engine]:
    try:
        engine_class = pkgutil.resolve_name(import_path)
    except Exception as error:  # importing a module runs its code, which can raise anything
        raise FinepdfsError(
            f"ocr.engine={import_path} can't be imported ({type(error).__name__}: {error}). Correct the name, or "
            "install the module or add its directory to PYTHONPATH, on each worker too."
        ) from error
    if not (isinstance(engine_class, type) and issubclass(engine_class, Engine)):
        raise FinepdfsError(f"ocr.engine={import_path} must be a subclass of {__package__}.Engine or CpuEngine.")
    if inspect.isabstract(engine_class):
        raise FinepdfsError(
            f"ocr.engine={import_path} must implement {', '.join(sorted(engine_class.__abstractmethods__))}."
        )
    return engine_class
