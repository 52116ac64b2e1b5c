"""`ocr.engine=tesseract`, for the scripts that the default engine does not support."""

import os
import subprocess
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.stages.ocr.engines.cpu import CpuEngine
from finepdfs_assets.stages.ocr.lines import RecognizedLine
from finepdfs_assets.stages.ocr.presets import CPU_DPI
from finepdfs_assets.stages.ocr.scripts import get_package_name

if TYPE_CHECKING:
    from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
    from finepdfs_assets.stages.ocr.segmentation import Pixels


class TesseractEngine(CpuEngine):
    name = "tesseract"
    uses_tesseract = True

    @cached_property
    def languages(self) -> list[str]:
        """The languages of `ocr.languages`, or all that are installed."""
        installed = sorted(set(_query_tesseract("--list-langs")[1:]) - {"osd", "equ", "snum"})
        canonical_names = {language.lower(): language for language in installed}
        requested = [canonical_names.get(name.lower(), name) for name in self.settings.ocr.languages.split("+") if name]
        languages = requested or installed
        if missing := [language for language in languages or ["eng"] if language not in installed]:
            raise FinepdfsError(
                f"Tesseract has no data for {missing[0]} (it has: {', '.join(installed) or 'none'}). Install it, as "
                f"with `apt install {get_package_name(missing[0])}`, or correct ocr.languages."
            )
        return languages

    def resolve_models(self) -> dict[str, str]:
        """Include the languages, so that installing language data reruns the pages that waited for it."""
        return {"ocr": f"{_query_tesseract('--version')[0]} ({'+'.join(self.languages)})"}

    def get_scripts(self) -> Collection[str]:
        from finepdfs_assets.stages.ocr.languages import get_supported_scripts

        return get_supported_scripts(self.languages)

    def recognize_lines(self, image: Pixels, analysis: PageAnalysis) -> list[RecognizedLine]:
        from finepdfs_assets.stages.ocr.languages import select_languages
        from finepdfs_assets.stages.ocr.tesseract_output import parse_lines

        languages = "+".join(select_languages(image, analysis, self.languages))
        options = ["-l", languages, "--dpi", str(CPU_DPI), "--psm", "3", "-c", "tessedit_create_tsv=1"]
        timeout_seconds = self.settings.limits.seconds
        try:
            process = subprocess.run(
                ["tesseract", "stdin", "stdout", *options],
                input=b"P5 %d %d 255\n" % image.shape[::-1] + image.tobytes(),
                capture_output=True,
                check=True,
                timeout=timeout_seconds,
                env=os.environ | {"OMP_THREAD_LIMIT": "1"},
            )
        except subprocess.TimeoutExpired:
            raise DocumentError("timeout", f"Tesseract took more than {timeout_seconds:g} s (limits.seconds)") from None
        except subprocess.CalledProcessError as error:
            raise DocumentError("crash", f"Tesseract ended with status {error.returncode}") from None
        return parse_lines(process.stdout.decode(errors="replace"))


def _query_tesseract(option: str) -> list[str]:
    try:
        return subprocess.run(["tesseract", option], capture_output=True, text=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError) as error:
        raise FinepdfsError(
            "ocr.engine=tesseract needs the `tesseract` command. Install it, as with `apt install tesseract-ocr` or "
            "`brew install tesseract`."
        ) from error
