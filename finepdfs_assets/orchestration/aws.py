"""The dagster-aws resource through which a run connects to a corpus on S3."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dagster as dg

from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error

ENVIRONMENT_VARIABLES = {
    "endpoint_url": "AWS_ENDPOINT_URL_S3",
    "region_name": "AWS_DEFAULT_REGION",
    "profile_name": "AWS_PROFILE",
    "aws_access_key_id": "AWS_ACCESS_KEY_ID",
    "aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "aws_session_token": "AWS_SESSION_TOKEN",
    "max_attempts": "AWS_MAX_ATTEMPTS",
}
"""Resource field -> boto3's variable. A client can't be sent to worker processes, but they inherit the environment."""


def build_aws_resources(location: str) -> dict[str, Any]:
    """Return the resource `s3` if `location` is on S3. A run's config can set its endpoint, region or profile."""
    if not location.lower().startswith("s3://"):
        return {}
    from finepdfs_assets.corpus.s3_client import MAX_S3_ATTEMPTS

    try:
        from dagster_aws.s3 import S3Resource
    except ImportError as error:
        raise create_missing_extra_error("A corpus on S3", "aws") from error

    class CorpusS3Resource(S3Resource):
        """The connection to the corpus's bucket. An empty field has the value that the AWS CLI would use."""

        @contextmanager
        def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Any]:
            if self.use_unsigned_session or not self.use_ssl or self.verify is False:
                raise FinepdfsError("The s3 resource can't switch off signing or TLS. Give an http:// endpoint_url.")
            values = {name: getattr(self, field) for field, name in ENVIRONMENT_VARIABLES.items()}
            with _override_environment({name: value for name, value in values.items() if value}):
                yield self

    # Only a resource that is configured at launch is shared with the resources that depend on it.
    return {
        "s3": CorpusS3Resource.configure_at_launch(
            max_attempts=int(os.environ.get("AWS_MAX_ATTEMPTS", MAX_S3_ATTEMPTS))
        )
    }


@contextmanager
def _override_environment(variables: Mapping[str, object]) -> Iterator[None]:
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update({name: str(value) for name, value in variables.items()})
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(previous)
