"""OCR by a vision model on an OpenAI-compatible server, and the validation of its responses."""

import base64
import re
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from finepdfs_assets.inference.chat import ChatClient, RequestError, ServerError
from finepdfs_assets.stages.ocr.outcome import Outcome, Status
from finepdfs_assets.stages.ocr.page_analysis import SPARSE_PAGE_CHARACTERS, analyze_page
from finepdfs_assets.stages.ocr.presets import Preset
from finepdfs_assets.stages.ocr.repetition import has_loop
from finepdfs_assets.stages.ocr.scripts import create_script_outcome
from finepdfs_assets.stages.ocr.segmentation import Pixels

SAMPLE_WINDOW_COUNT = 24
MIN_ROTATION_CHARACTERS = 20  # with fewer, the orientation is unreliable
MAX_LOOP_CHECK_CHARACTERS = 12_000  # at the end of a response that is still streaming
RETRY_SAMPLING = {"temperature": 0.4, "repetition_penalty": 1.1, "seed": 1}  # the same sampling would fail the same way
MAX_REFUSAL_COUNT = 8  # before the first response; at this count the server is at fault, not the pages
CHECK_PROMPT = "Is there any written text on this page? Answer with one word: TEXT or NO_TEXT."
CHECK_SIDE_PIXELS = 896
MARKUP = re.compile(r"\\[a-zA-Z]+|</?[a-z]+\b[^<>]*>")
REJECTION_DETAILS = {
    "ocr_loop": "the model repeated itself",
    "ocr_out_of_context": "the model ran out of context",
    "ocr_invented_text": "the model wrote more than the page's ink accounts for",
    "ocr_empty_answer": "the model gave no text for a page that has some",
}


@dataclass(frozen=True)
class PageRequest:
    """A page that is neither blank nor in an unsupported script."""

    number: int
    png: bytes
    character_count: int
    max_letter_count: int  # the most that the page's foreground can contain


def prepare_request(number: int, image: Pixels, preset: Preset) -> PageRequest | Outcome:
    analysis = analyze_page(image, SAMPLE_WINDOW_COUNT)
    if not (character_count := analysis.character_count):
        return Outcome(number, Status.BLANK)
    if script := analysis.find_unsupported_script(preset.scripts):
        return create_script_outcome(number, script, character_count)
    quarter_turns = round(analysis.angle / 90)
    is_vertical_han = quarter_turns == 1 and analysis.compute_script_fractions()["Hani"] > 0.5
    if character_count >= MIN_ROTATION_CHARACTERS and not is_vertical_han:
        image = np.rot90(image, quarter_turns)
    # Numbers in table cells are too short to form rows, so on a page with much text each component may be a letter.
    capacity = max(character_count, min(analysis.component_count, 10 * character_count))
    return PageRequest(number, _encode_png(image), character_count, 2 * capacity + 20)


class VisionRecognizer:
    def __init__(self, preset: Preset, client: ChatClient, check_client: ChatClient | None) -> None:
        self._preset, self._client, self._check_client = preset, client, check_client
        self._has_responded = False
        self._refusal_count = 0

    async def recognize_page(self, page: PageRequest) -> Outcome:
        try:
            return await self._request_text(page)
        except RequestError as error:
            self._refusal_count += error.is_refused
            if self._refusal_count >= MAX_REFUSAL_COUNT and not self._has_responded:
                url = self._client.endpoint.url
                raise ServerError(f"{url} refuses every page ({error}). Check ocr.model and ocr.preset.") from None
            reason = "ocr_refused" if error.is_refused else "ocr_server_error"
            return Outcome(page.number, Status.FAILED, "", "", reason, str(error), page.character_count, transient=True)

    async def _request_text(self, page: PageRequest) -> Outcome:
        preset = self._preset
        for sampling in (preset.sampling, preset.sampling | RETRY_SAMPLING):
            completion = await self._client.request_completion(
                _build_message(page.png, preset.prompt),
                stop_when=lambda partial_text: bool(
                    _find_rejection_reason(preset.parse_response(partial_text), page, is_finished=False)
                ),
                **sampling,
            )
            self._has_responded = True
            text = preset.parse_response(completion.text)
            reason = _find_rejection_reason(text, page, is_finished=completion.finish_reason == "stop")
            if not reason and completion.finish_reason != "stop":
                reason = "ocr_out_of_context"
            if not reason:
                break
        else:
            return Outcome(page.number, Status.DROPPED, reason=reason, detail=REJECTION_DETAILS[reason])
        if not text:
            return Outcome(page.number, Status.BLANK)
        if (
            self._check_client
            and page.character_count < SPARSE_PAGE_CHARACTERS
            and not await _confirm_text(self._check_client, page)
        ):
            detail = f"{self._check_client.endpoint.model} sees no text on the page"
            return Outcome(page.number, Status.DROPPED, reason="ocr_invented_text", detail=detail)
        return Outcome(page.number, Status.TEXT, text, preset.extractor)


def _find_rejection_reason(text: str, page: PageRequest, is_finished: bool) -> str:
    """Return the key of `REJECTION_DETAILS` that applies to `text`, or an empty string."""
    if has_loop(text if is_finished else text[-MAX_LOOP_CHECK_CHARACTERS:]):
        return "ocr_loop"
    if len(text) > page.max_letter_count and sum(map(str.isalnum, MARKUP.sub("", text))) > page.max_letter_count:
        return "ocr_invented_text"
    return "ocr_empty_answer" if is_finished and not text and page.character_count >= SPARSE_PAGE_CHARACTERS else ""


async def _confirm_text(check_client: ChatClient, page: PageRequest) -> bool:
    image = cv2.imdecode(np.frombuffer(page.png, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert image is not None
    size = [max(1, round(side * CHECK_SIDE_PIXELS / max(image.shape))) for side in reversed(image.shape)]
    png = _encode_png(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    completion = await check_client.request_completion(_build_message(png, CHECK_PROMPT), temperature=0, max_tokens=8)
    return completion.text.strip(" .\n").upper() == "TEXT"


def _encode_png(image: cv2.typing.MatLike) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def _build_message(png: bytes, prompt: str) -> list[dict[str, Any]]:
    image_part = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(png).decode()}"}}
    return [image_part, {"type": "text", "text": prompt}] if prompt else [image_part]
