import uuid

import pytest

from tests.integration.cluster.servers import run_seaweedfs


@pytest.fixture(scope="package")
def endpoint(tmp_path_factory):
    """Start an S3 server, and point the AWS clients of this process and its children at it."""
    pytest.importorskip("boto3")
    with run_seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", address)
        patch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        yield address


@pytest.fixture
def prefix(endpoint):
    return f"s3://test/{uuid.uuid4().hex}"
