import base64
import logging
import threading

import cv2
import numpy as np
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.outcome import Status
from finepdfs_assets.stages.ocr.page_analysis import analyze_page
from finepdfs_assets.steps.ocr.recognition import check_engine
from tests.stages.ocr.scans import (
    ENGLISH,
    TEXTS_BY_SCRIPT,
    create_speckled_page,
    recognize_pages,
    render_text_image,
    simulate_scan,
)
from tests.stages.ocr.server import (
    MODEL,
    ScriptedChatServer,
    close_mid_stream,
    send_error_status,
    send_only_comments,
    stream_forever,
    stream_text,
)
from tests.support import generate_prose

PAGE = render_text_image(ENGLISH)
KEY = "sk-not-for-logs"


def decode_image(request):
    url = request["messages"][0]["content"][0]["image_url"]["url"]
    png = base64.b64decode(url.removeprefix("data:image/png;base64,"))
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)


def test_request_matches_the_published_pipeline():
    with ScriptedChatServer(stream_text(f"{ENGLISH}\u2028x\n")) as server:
        [outcome] = recognize_pages(render_text_image(ENGLISH, width=595, height=842), **server.settings)
    [request] = server.requests
    assert (outcome.status, outcome.text, outcome.extractor) == (Status.TEXT, f"{ENGLISH}\u2028x", "rolmOCR")
    assert (request["model"], request["temperature"], request["repetition_penalty"]) == (MODEL, 0, 1.05)
    assert request["messages"][0]["content"][1]["text"] == (
        "Return the plain text representation of this document as if you were reading it naturally.\n"
    )
    assert decode_image(request).shape == (1268, 896)
    assert request["authorization"] is None


@pytest.mark.parametrize(
    "failure",
    [
        send_error_status(429, Retry_After="1"),
        send_error_status(503),
        close_mid_stream,
        stream_text("Half", finish="abort"),
    ],
)
def test_transient_failure_is_retried(failure):
    with ScriptedChatServer(failure, stream_text(ENGLISH)) as server:
        assert recognize_pages(PAGE, **server.settings)[0].text == ENGLISH
    assert len(server.requests) == 2


def test_stalled_request_is_retried():
    with ScriptedChatServer(send_only_comments, default=stream_text(ENGLISH)) as server:
        assert recognize_pages(PAGE, **server.settings, timeout_seconds=2)[0].text == ENGLISH


@pytest.mark.parametrize(
    ("failure", "cause"),
    [(send_only_comments, "silent"), (send_error_status(503), "503"), (close_mid_stream, "broke off")],
)
def test_outage_stops_the_run(failure, cause):
    with (
        ScriptedChatServer(default=failure) as server,
        pytest.raises(FinepdfsError, match=f"doesn't answer.*({cause}|silent)"),
    ):
        recognize_pages(PAGE, **server.settings, timeout_seconds=0.5)


def test_refused_request_fails_only_that_page():
    with ScriptedChatServer(send_error_status(400, "prompt too long"), stream_text(ENGLISH)) as server:
        refused, recognized = recognize_pages(PAGE, PAGE, **server.settings, concurrency=1)
    assert (refused.status, refused.reason, refused.transient) == (Status.FAILED, "ocr_refused", True)
    assert "prompt too long" in refused.detail
    assert recognized.text == ENGLISH
    assert len(server.requests) == 2


def test_server_error_on_one_page_is_not_an_outage():
    with ScriptedChatServer(*[send_error_status(500)] * 50) as server:
        [outcome] = recognize_pages(PAGE, **server.settings, timeout_seconds=2)
    assert (outcome.reason, outcome.transient) == ("ocr_server_error", True)


def test_refusal_of_every_page_stops_the_run():
    with (
        ScriptedChatServer(default=send_error_status(400, "no images")) as server,
        pytest.raises(FinepdfsError, match="refuses every page"),
    ):
        recognize_pages(*[PAGE] * 9, **server.settings)


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (stream_text(ENGLISH[:90], finish="length"), "ocr_out_of_context"),
        (stream_forever("The river carries sand. "), "ocr_loop"),
        (stream_text("sand " * 60), "ocr_loop"),
        (stream_text(generate_prose(1)), "ocr_invented_text"),
        (stream_text(""), "ocr_empty_answer"),
    ],
)
def test_rejected_response_is_retried_once_and_then_dropped(response, reason):
    with ScriptedChatServer(response, response, response, stream_text(ENGLISH)) as server:
        [dropped], [retried] = recognize_pages(PAGE, **server.settings), recognize_pages(PAGE, **server.settings)
    assert (dropped.status, dropped.reason, dropped.text) == (Status.DROPPED, reason, "")
    assert retried.text == ENGLISH
    assert [request["temperature"] > 0 for request in server.requests] == [False, True, False, True]


def test_blank_and_speckled_pages_are_never_sent():
    pages = [np.full((900, 700), shade, np.uint8) for shade in (255, 0)]
    pages += [
        create_speckled_page(1, 40),
        create_speckled_page(2, 1500),
        create_speckled_page(3, 12_000, max_radius=1),
        create_speckled_page(4, 4000, max_radius=5),
    ]
    ruled = create_speckled_page(5, 30)
    ruled[200:1200:90, 100:900] = ruled[201:1200:90, 100:900] = ruled[:, :25] = 0  # ruled paper, and a scanner's edge
    pages.append(simulate_scan(ruled, skew=1))
    with ScriptedChatServer() as server:
        assert {outcome.status for outcome in recognize_pages(*pages, **server.settings)} == {Status.BLANK}
    assert not server.requests


def test_page_in_unsupported_script_is_never_sent():
    malayalam, russian = (render_text_image(TEXTS_BY_SCRIPT[script] * 2) for script in ("Mlym", "Cyrl"))
    with ScriptedChatServer(default=stream_text(TEXTS_BY_SCRIPT["Cyrl"])) as server:
        waiting, sent = recognize_pages(malayalam, russian, **server.settings)
        assert (waiting.status, waiting.reason) == (Status.WAITING, "malayalam_needs_tesseract")
        assert (sent.status, len(server.requests)) == (Status.TEXT, 1)
        assert recognize_pages(malayalam, **server.settings, more_scripts=["mlym"])[0].status == Status.TEXT


def test_rotated_page_is_sent_upright():
    with ScriptedChatServer() as server:
        recognize_pages(*(simulate_scan(PAGE, quarter_turns=quarters) for quarters in (1, 2, 3)), **server.settings)
    assert [round(analyze_page(decode_image(request)).angle) for request in server.requests] == [0, 0, 0]


@pytest.mark.parametrize(("check_response", "status"), [("TEXT", Status.TEXT), ("NO_TEXT", Status.DROPPED)])
def test_check_model_verifies_sparse_pages(check_response, status, monkeypatch):
    monkeypatch.setenv("FINEPDFS_OCR_API_KEY", KEY)
    with (
        ScriptedChatServer(default=stream_text("Chapter seven")) as server,
        ScriptedChatServer(default=stream_text(check_response)) as check_server,
    ):
        sparse, full = recognize_pages(
            render_text_image("Chapter seven"), PAGE, **server.settings, check_model="m", check_url=check_server.url
        )
    assert (sparse.status, full.status) == (status, Status.TEXT)
    [request] = check_server.requests
    assert (max(decode_image(request).shape), request["authorization"]) == (896, None)


def test_requests_run_in_parallel_up_to_the_concurrency_limit():
    barrier, lock, in_flight_counts = threading.Barrier(3, timeout=60), threading.Lock(), [0]

    def send_after_barrier(handler):
        with lock:
            in_flight_counts.append(in_flight_counts[-1] + 1)
        barrier.wait()
        with lock:
            in_flight_counts.append(in_flight_counts[-1] - 1)
        stream_text(ENGLISH)(handler)

    with ScriptedChatServer(default=send_after_barrier) as server:
        assert [outcome.text for outcome in recognize_pages(*[PAGE] * 9, **server.settings, concurrency=3)] == [
            ENGLISH
        ] * 9
    assert max(in_flight_counts) == 3


def test_api_key_is_sent_and_never_logged(monkeypatch, caplog):
    monkeypatch.setenv("FINEPDFS_OCR_API_KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG)
    with ScriptedChatServer(
        send_error_status(400, f"bad request from {KEY}"), send_error_status(401, f"{KEY} is wrong")
    ) as server:
        [outcome] = recognize_pages(PAGE, **server.settings)
        with pytest.raises(FinepdfsError, match="FINEPDFS_OCR_API_KEY") as error:
            recognize_pages(PAGE, **server.settings)
    assert server.requests[0]["authorization"] == f"Bearer {KEY}"
    assert KEY not in f"{outcome} {error.value} {caplog.text}"


def test_misconfigured_server_is_reported_before_any_work():
    with ScriptedChatServer(models=["other/model"]) as server, pytest.raises(FinepdfsError, match="other/model"):
        check_engine(Settings(ocr=server.settings))
    with (
        ScriptedChatServer(models=[], default=send_error_status(503)) as server,
        pytest.raises(FinepdfsError, match=r"ocr\.url"),
    ):
        check_engine(Settings(ocr=server.settings))


def test_urls_are_normalized_or_rejected():
    for url in ("http://gpu:8000", " http://gpu:8000/v1/ ", "http://gpu:8000/v1/chat/completions"):
        assert Settings(ocr={"url": url}).ocr.url == "http://gpu:8000/v1"
    for url in ("gpu:8000", "http://me:secret@gpu/v1", "http://gpu/v1?key=secret", "http://gpu:port/v1"):
        with pytest.raises(ValueError, match="url"):
            Settings(ocr={"url": url})


def test_unsupported_sampling_parameter_is_omitted():
    with ScriptedChatServer(
        send_error_status(422, "Unexpected fields: {'repetition_penalty'}"), default=stream_text(ENGLISH)
    ) as server:
        assert [outcome.text for outcome in recognize_pages(PAGE, PAGE, **server.settings, concurrency=1)] == [
            ENGLISH
        ] * 2
    assert ["repetition_penalty" in request for request in server.requests] == [True, False, False]


def test_unstreamed_response_with_lone_surrogate_is_decoded():
    body = {"choices": [{"message": {"content": "River \ud83d"}, "finish_reason": "stop"}]}
    with ScriptedChatServer(lambda handler: handler.send_json(200, body)) as server:
        assert recognize_pages(PAGE, **server.settings)[0].text == "River \ufffd"
