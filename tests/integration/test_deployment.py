"""The deployment files load, and agree with each other and with the package. Nothing here is deployed."""

import importlib.util
import re
import tomllib
from pathlib import Path

import pytest
import yaml
from dagster._config import process_config, resolve_to_config_type
from dagster._core.instance.config import dagster_instance_config

pytestmark = pytest.mark.extras
cfn_lint = pytest.importorskip("cfnlint.api")
cfn_yaml = pytest.importorskip("cfnlint.decode.cfn_yaml")
EcsRunLauncher = pytest.importorskip("dagster_aws.ecs").EcsRunLauncher
load_dagster_cloud_yaml = pytest.importorskip("dagster_cloud_cli.config.models").load_dagster_cloud_yaml

ROOT = Path(__file__).parents[2]
INSTANCE = (ROOT / "infra" / "dagster.yaml").read_text()
DOCKERFILE = (ROOT / "infra" / "Dockerfile").read_text()
STACK = cfn_yaml.load(ROOT / "infra" / "ecs.yaml")


def list_resources(kind):
    return {
        name: entry.get("Properties") for name, entry in STACK["Resources"].items() if entry["Type"] == f"AWS::{kind}"
    }


CONTAINERS = [
    container for task in list_resources("ECS::TaskDefinition").values() for container in task["ContainerDefinitions"]
]


def test_cfn_lint_reports_no_problem():
    assert cfn_lint.lint_file(ROOT / "infra" / "ecs.yaml") == []


def test_dagster_accepts_the_instance_with_each_containers_variables(monkeypatch):
    required_variables = set(re.findall(r"env: (\w+)", INSTANCE))
    containers = [container for container in CONTAINERS if container["Name"] in ("run", "webserver", "daemon")]
    assert len(containers) == 3
    for container in containers:
        assert required_variables | {"FINEPDFS_CORPUS"} <= {
            entry.get("Name") for entry in container["Environment"] + container["Secrets"]
        }
    for name in required_variables:
        monkeypatch.setenv(name, "1")
    launcher = dagster_instance_config(str(ROOT / "infra"))[0]["run_launcher"]["config"]
    result = process_config(resolve_to_config_type(EcsRunLauncher.config_type()), launcher)
    assert result.success, result.errors
    assert launcher["container_name"] == STACK["Resources"]["RunTask"]["Properties"]["ContainerDefinitions"][0]["Name"]


def test_every_containers_command_line_parses(monkeypatch):
    from dagster._daemon.cli import run_command
    from dagster_webserver.cli import dagster_webserver
    from distributed.cli import dask_scheduler, dask_worker

    programs = {
        ("dagster-webserver",): dagster_webserver,
        ("dagster-daemon", "run"): run_command,
        ("dask", "scheduler"): dask_scheduler.main,
        ("dask", "worker"): dask_worker.main,
    }
    for container in (container for container in CONTAINERS if container["Name"] != "run"):
        words = [
            word.replace("/opt/finepdfs", str(ROOT)) if isinstance(word, str) else "address"
            for word in container["Command"]
        ]
        [start] = [start for start in programs if tuple(words[: len(start)]) == start]
        options = programs[start].make_context(start[0], words[len(start) :]).params
        assert options.get("nthreads", 1) == 1
        assert (options.get("resources") == "GPU=1") == ("ResourceRequirements" in container)


def test_nothing_is_public_and_no_role_has_a_wildcard_action():
    for service in list_resources("ECS::Service").values():
        assert service["NetworkConfiguration"]["AwsvpcConfiguration"].get("AssignPublicIp", "DISABLED") == "DISABLED"
    rules = [
        rule
        for group in list_resources("EC2::SecurityGroup").values()
        for rule in group.get("SecurityGroupIngress", ())
    ]
    rules += list_resources("EC2::SecurityGroupIngress").values()
    assert [rule["CidrIp"] for rule in rules if "SourceSecurityGroupId" not in rule] == [{"Ref": "WebCidr"}]
    web = STACK["Parameters"]["WebCidr"]
    allowed = [
        cidr for cidr in ("", "10.8.0.0/16", "0.0.0.0/0", "8.0.0.0/8") if re.fullmatch(web["AllowedPattern"], cidr)
    ]
    assert (web["Default"], allowed) == ("", ["", "10.8.0.0/16"])
    policies = [policy for role in list_resources("IAM::Role").values() for policy in role.get("Policies", ())]
    for policy in (*policies, *list_resources("IAM::ManagedPolicy").values()):
        assert not any("*" in str(statement["Action"]) for statement in policy["PolicyDocument"]["Statement"])


def test_the_images_copy_files_and_install_extras_that_exist():
    sent = re.findall(r"^!(.+)", (ROOT / "infra" / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    copied = [
        name for line in re.findall(r"^COPY (?:--\S+ )?(.+) \S+$", DOCKERFILE, re.MULTILINE) for name in line.split()
    ]
    assert sorted(copied) == sorted(sent)
    assert all((ROOT / name).exists() for name in copied)
    extras = set(",".join(re.findall(r"(?:EXTRAS=|\.\[)([a-z,]+)", DOCKERFILE)).split(","))
    assert (
        {"gpu", "aws"}
        <= extras
        <= tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys()
    )


def test_dagster_cloud_loads_the_same_code_as_the_workspace():
    [location] = load_dagster_cloud_yaml((ROOT / "dagster_cloud.yaml").read_text()).locations
    [entry] = yaml.safe_load((ROOT / "workspace.yaml").read_text())["load_from"]
    assert location.code_source.module_name == entry["python_module"]
    assert importlib.util.find_spec(location.code_source.module_name)
    assert f"WORKDIR {location.working_directory}" in DOCKERFILE


def test_both_images_install_from_one_constraints_file_and_dagster_plus_can_start_the_cpu_image():
    assert re.findall(r"uv pip install --constraint (\S+)", DOCKERFILE) == ["constraints.txt"] * 2
    pins = (ROOT / "infra" / "constraints.txt").read_text()
    assert all(re.search(rf"^{name}==", pins, re.MULTILINE) for name in ("lmdeploy", "dagster-cloud", "torchvision"))
    assert "cloud" in re.search(r"ARG EXTRAS=(.+)", DOCKERFILE)[1].split(",")
    assert importlib.import_module("dagster_cloud.instance").DagsterCloudAgentInstance
