import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="children are forked only on Linux")

PREAMBLE = """
import ctypes, os, sys
import psutil
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.execution.forking import can_fork, fork_children
from finepdfs_assets.execution.isolation import SandboxProcess
"""


def run_script(body):
    """Run `body` in a process of its own, because pytest's has threads."""
    command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(body)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=120).stdout.split()


def test_forked_child_serves_calls_and_is_replaced_after_a_crash():
    output = run_script("""
        with fork_children(2), SandboxProcess(60, 200) as sandbox:
            forked_ids = [child.pid for child in psutil.Process().children()]
            print(can_fork(), sandbox.call_function(os.getpid) in forked_ids)
            sandbox.call_function(os.write, 1, b"discarded")
            try:
                sandbox.call_function(ctypes.string_at, 0)
            except DocumentError as error:
                print(error.reason, error.detail.split()[-1])
            print(sandbox.call_function(os.getpid) in forked_ids)
    """)
    assert output == ["True", "True", "crash", "-11", "False"]


def test_unused_children_are_stopped():
    output = run_script("""
        with fork_children(3):
            print(len(psutil.Process().children()))
        print(len(psutil.Process().children()))
    """)
    assert output == ["3", "0"]


def test_children_exit_when_their_parent_is_killed():
    output = run_script("""
        os.dup(1)  # the children inherit this copy, so the output ends only when they exit
        with fork_children(3):
            print(len(psutil.Process().children()), flush=True)
            os.kill(os.getpid(), 9)
    """)
    assert output == ["3"]
