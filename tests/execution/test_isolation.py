import ctypes
import os
import signal

import pytest

from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.isolation import SandboxProcess
from tests.execution import faults


@pytest.mark.parametrize(
    ("function", "argument", "reason"),
    [
        (faults.sleep_in_native_code, None, "timeout"),
        (ctypes.string_at, 0, "crash"),
        (faults.allocate_until_killed, None, "memory"),
        (int, "no number", "parse_error"),
    ],
)
def test_fault_affects_only_one_call(function, argument, reason):
    with SandboxProcess(1 if reason == "timeout" else 60, 200) as sandbox:
        with pytest.raises(DocumentError) as caught:
            sandbox.call_function(function, argument)
        assert caught.value.reason == reason
        sandbox.timeout_seconds = 60
        assert sandbox.call_function(abs, -3) == 3


def test_child_is_reused_until_its_memory_exceeds_the_limit():
    with SandboxProcess(60, 200) as sandbox:
        first = sandbox.call_function(os.getpid)
        assert sandbox.call_function(os.getpid) == first != os.getpid()
        sandbox.call_function(faults.allocate_memory, 130)
        assert sandbox.call_function(os.getpid) != first


def test_call_is_retried_after_an_external_kill():
    with SandboxProcess(60, 200) as sandbox:
        os.kill(sandbox.call_function(os.getpid), signal.SIGKILL)
        assert sandbox.call_function(abs, -3) == 3


def test_a_parser_that_crashes_on_every_second_document_loses_none():
    with SandboxProcess(60, 200) as sandbox:
        assert [sandbox.call_function(faults.fail_on_second_document, name) for name in "abc"] == list("abc")


def test_a_broken_installation_stops_the_run():
    with SandboxProcess(60, 200) as sandbox, pytest.raises(FinepdfsError, match="no_such_module"):
        sandbox.call_function(__import__, "no_such_module")
