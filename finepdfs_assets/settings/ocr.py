"""Settings of OCR."""

import re
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from finepdfs_assets.settings.base import Location, Section

BUILT_IN_ENGINES = ("builtin", "rapidocr", "tesseract", "server", "lmdeploy", "none")
IMPORT_PATH_PATTERN = re.compile(r"\w+(\.\w+)*:\w+")


class OcrSettings(Section):
    FINEPDFS: ClassVar[dict[str, Any]] = {"engine": "lmdeploy", "concurrency": 96}

    engine: str = "builtin"
    """What reads the pages that have no usable text: `builtin`, `rapidocr` or `tesseract` on the CPU, a vision model
    on your `server`, or one that `lmdeploy` starts on the GPU. With `none` those pages wait. Your own engine is
    `my_package.module:MyEngine`."""
    reread: bool = False
    """Read pages again that an earlier build read with another engine or model. By default their text is kept."""
    languages: str = ""
    """Tesseract's language data to choose from, such as `ukr+eng`. Empty means all that is installed."""
    model: Location = Field(default="reducto/RolmOCR", min_length=1)
    """The vision model: its name on the `server`, or for `lmdeploy` a hub id or a directory."""
    preset: Literal["auto", "rolmocr", "granite-docling", "lightonocr"] = "auto"
    """The prompt, image size, parser and readable scripts. `auto` selects by model name, or else `rolmocr`."""
    more_scripts: tuple[str, ...] = ()
    """Scripts that the vision model reads besides its preset's, as ISO 15924 codes such as `Taml`."""
    url: str = "http://127.0.0.1:23333/v1"
    """The OpenAI-compatible `server`. Its key, if it has one, is read from `FINEPDFS_OCR_API_KEY`."""
    concurrency: int = Field(default=32, ge=1, le=1024)
    """Requests that each worker keeps in flight."""
    timeout_seconds: float = Field(default=120, gt=0, le=3600)
    """The timeout for the next token, and for the retries of a failing request."""
    check_model: str = ""
    """A second vision model that is asked whether a sparse page has any text. The published recipe's is
    `Qwen/Qwen2.5-VL-7B-Instruct`. If empty, only the image analysis decides."""
    check_url: str = ""
    """The server of `check_model`, if it isn't `url`. Its key is read from `FINEPDFS_OCR_CHECK_API_KEY`."""
    gpus: int = Field(default=1, ge=1, le=16)
    """GPUs over which `lmdeploy` splits the model."""

    @field_validator("engine")
    @classmethod
    def _normalize_engine(cls, engine: str) -> str:
        if (engine := engine.strip()).lower() in BUILT_IN_ENGINES:
            return engine.lower()
        if not IMPORT_PATH_PATTERN.fullmatch(engine):
            raise ValueError(f"must be {', '.join(BUILT_IN_ENGINES)}, or a class such as my_package.module:MyEngine")
        return engine

    @field_validator("more_scripts")
    @classmethod
    def _normalize_script_codes(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        if not all(len(code) == 4 and code.isalpha() for code in codes):
            raise ValueError("must be four-letter codes, such as Taml or Geor")
        return tuple(code.title() for code in codes)

    @field_validator("languages", mode="before")
    @classmethod
    def _normalize_languages(cls, languages: Any) -> Any:
        names = " ".join(map(str, languages)) if isinstance(languages, list) else languages
        return "+".join(re.findall(r"[^\s,;+]+", names)) if isinstance(names, str) else names

    @field_validator("url", "check_url")
    @classmethod
    def _normalize_url(cls, url: str, info: ValidationInfo) -> str:
        parts = urlsplit(url := url.strip().rstrip("/").removesuffix("/chat/completions"))
        if not url and info.field_name == "check_url":
            return url
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must look like http://host:23333/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError("can't hold a password or a query, because settings are stored; see FINEPDFS_OCR_API_KEY")
        return url if parts.path else f"{url}/v1"
