"""Settings: one typed model, read from TOML, stored with the corpus, and the same in the CLI and the UI."""

import re
from typing import Any, Literal

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from finepdfs_assets.settings.base import Section
from finepdfs_assets.settings.clean import CleanSettings
from finepdfs_assets.settings.crawl import CrawlSettings, RefetchSettings
from finepdfs_assets.settings.dedup import DecontaminateSettings, DedupSettings, DuplicatesSettings
from finepdfs_assets.settings.execution import ExecutionSettings
from finepdfs_assets.settings.extract import ExtractSettings, RouteSettings
from finepdfs_assets.settings.functions import FunctionReference
from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.settings.limits import LimitsSettings
from finepdfs_assets.settings.ocr import OcrSettings
from finepdfs_assets.settings.operations import ChecksSettings, WatchSettings
from finepdfs_assets.settings.output import OutputSettings
from finepdfs_assets.settings.quality import QualitySettings

ENTRY_NAME = re.compile("[a-z][a-z0-9_]{0,63}")


class Settings(Section):
    profile: Literal["local", "finepdfs"] = "local"
    """A set of defaults: `local` runs on a CPU with no account, `finepdfs` is the published recipe."""
    limits: LimitsSettings = LimitsSettings()
    execution: ExecutionSettings = ExecutionSettings()
    crawl: CrawlSettings = CrawlSettings()
    refetch: RefetchSettings = RefetchSettings()
    extract: ExtractSettings = ExtractSettings()
    route: RouteSettings = RouteSettings()
    ocr: OcrSettings = OcrSettings()
    language: LanguageSettings = LanguageSettings()
    quality: QualitySettings = QualitySettings()
    dedup: DedupSettings = DedupSettings()
    duplicates: DuplicatesSettings = DuplicatesSettings()
    decontaminate: DecontaminateSettings = DecontaminateSettings()
    output: OutputSettings = OutputSettings()
    clean: CleanSettings = CleanSettings()
    annotators: dict[str, str] = Field(default={})
    """A table of `name = "module:function"`. Each function takes a Polars DataFrame of documents, and returns one of
    new columns."""
    filters: dict[str, str] = Field(default={})
    """A table of `name = "condition"`, in Polars SQL. A document for which a condition is true is dropped."""
    checks: ChecksSettings = ChecksSettings()
    watch: WatchSettings = WatchSettings()

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @field_validator("annotators", "filters")
    @classmethod
    def _validate_table(cls, table: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        for name, value in table.items():
            if not ENTRY_NAME.fullmatch(name):
                raise ValueError(f"the name {name!r} must be a letter and up to 63 letters, digits or underscores")
            if info.field_name == "annotators":
                FunctionReference.parse(value)
        return dict(sorted(table.items()))

    @field_serializer("dedup", mode="wrap")
    def _dump_reference(self, dedup: DedupSettings, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return dump(dedup) | {"reference": list(dedup.reference)}

    @model_validator(mode="before")
    @classmethod
    def _apply_profile(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("profile") != "finepdfs":
            return values
        values = dict(values)
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section) and isinstance(overrides := values.get(name, {}), dict):
                values[name] = field.default.FINEPDFS | overrides
        return values
