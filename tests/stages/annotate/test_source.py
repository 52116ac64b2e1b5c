"""Which edits change an annotator's identity, and how its code is loaded."""

import pickle
import shutil
import sys

import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.functions import FunctionReference
from finepdfs_assets.settings.loading import merge_overrides
from finepdfs_assets.stages.annotate.loading import open_function
from finepdfs_assets.stages.annotate.source import read_function_code

FILES = {
    "user_package/features.py": """
import json
from user_package.helpers import scale, unrelated
from . import constants

OFFSET = 1
OTHER_OFFSET = 2
HANDLERS = []

def register(function):
    HANDLERS.append(function)

@register
def handle():
    return 10

def add_offset(value):  # a comment
    return value + OFFSET

def annotate(value):
    from user_sibling import BONUS
    return json.loads(str(scale(add_offset(value)) + constants.BASE + BONUS + HANDLERS[0]()))

def other_annotator(value):
    return unrelated() + OTHER_OFFSET
""",
    "user_package/helpers.py": "def scale(value):\n    return value * 3\ndef unrelated():\n    return 4\n",
    "user_package/constants.py": "BASE = 100\n",
    "user_sibling.py": "BONUS = 1000\n",
    "json.py": "raise AssertionError('a file beside the module replaced a library')\n",
}


def write_code(directory, old="", new=""):
    for name, source in FILES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(source.replace(old, new))
    return read_function_code(FunctionReference.parse(f"{directory}/user_package.features:annotate"))


def call_code(code):
    with open_function(code) as function:
        return function(1)


@pytest.mark.parametrize(
    ("old", "new"),
    [("+ OFFSET", "- OFFSET"), ("OFFSET = 1", "OFFSET = 5"), ("* 3", "* 4"), ("= 100\n", "= 1\n"), ("= 1000", "= 0"),
     ("return 10", "return 11")],
)  # fmt: skip
def test_edit_of_used_code_changes_identity_and_result(tmp_path, old, new):
    code = write_code(tmp_path)
    assert call_code(code) == 1116
    edited_code = write_code(tmp_path, old, new)
    assert edited_code.identity != code.identity
    assert call_code(edited_code) != 1116


@pytest.mark.parametrize(
    ("old", "new"),
    [("# a comment", "# another"), ("\n", "\r\n"), ("OFFSET = 2", "OFFSET = 3"), ("return 4", "return 5"),
     ("unrelated() +", "unrelated() -")],
)  # fmt: skip
def test_other_edits_and_moves_keep_identity(tmp_path, old, new):
    assert write_code(tmp_path / "a").identity == write_code(tmp_path / "b", old, new).identity


def test_code_runs_without_its_files_and_leaves_no_module(tmp_path):
    code = pickle.dumps(write_code(tmp_path / "code", "BASE = 100", "BASE = 101"))
    shutil.rmtree(tmp_path / "code")
    assert call_code(pickle.loads(code)) == 1117
    assert not {"user_package", "user_sibling"} & sys.modules.keys()


def test_installed_function_is_imported_normally():
    code = read_function_code(FunctionReference.parse("tomli_w:dumps"))
    with open_function(code) as function:
        assert (code.modules, function) == ((), sys.modules["tomli_w"].dumps)
    assert merge_overrides({}, None, ["annotators.a=tomli_w:dumps"]) == {"annotators": {"a": "tomli_w:dumps"}}


def test_syntax_error_names_file_and_line(tmp_path):
    with pytest.raises(FinepdfsError, match=r"constants\.py, line 1"):
        write_code(tmp_path, "BASE = 100", "BASE = = 100")


def test_directory_of_module_is_stored(tmp_path, monkeypatch):
    write_code(tmp_path)
    expected = {"annotators": {"a": f"{tmp_path.resolve()}/user_package.features:annotate"}}
    (config := tmp_path / "recipe.toml").write_text('[annotators]\na = "user_package.features:annotate"')
    assert merge_overrides({}, config) == expected
    monkeypatch.chdir(tmp_path)
    assert merge_overrides({}, None, ["annotators.a=user_package.features:annotate"]) == expected
