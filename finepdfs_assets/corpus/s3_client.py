"""The S3 client of each process, its retry policy, and error messages that name the fix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
except ImportError as error:
    raise create_missing_extra_error("An s3:// address", "aws") from error

MAX_S3_ATTEMPTS = 10
MAX_CONNECTIONS = 16
REMEDIATION_BY_STATUS = {
    403: "Check the AWS credentials and their permissions.",
    404: "Check the bucket's name.",
    503: "S3 kept throttling. Run the command again, with fewer workers if necessary.",
}


def get_client() -> Any:
    """Return a client with the endpoint, region and credentials that the AWS CLI would use."""
    return _create_client(frozenset((name, os.environ[name]) for name in os.environ if name.startswith("AWS_")))


@cache
def _create_client(environment: frozenset[tuple[str, str]]) -> Any:
    max_attempts = int(dict(environment).get("AWS_MAX_ATTEMPTS", MAX_S3_ATTEMPTS))
    config = Config(
        retries={"mode": "standard", "total_max_attempts": max_attempts},
        connect_timeout=10,
        max_pool_connections=MAX_CONNECTIONS,
    )
    return boto3.Session().client("s3", config=config)


def get_status_code(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]


@contextmanager
def translate_s3_errors(uri: str) -> Iterator[None]:
    """Raise `FileNotFoundError` for a missing object, and `FinepdfsError` for all other S3 errors.

    Callers treat an `OSError` as a damaged document, so an outage must not raise one.
    """
    try:
        yield
    except ClientError as error:
        if error.response["Error"].get("Code") in ("NoSuchKey", "404"):
            raise FileNotFoundError(2, "No such file", uri) from None
        raise FinepdfsError(
            f"{uri}: {str(error).rstrip('.')}. {REMEDIATION_BY_STATUS.get(get_status_code(error), '')}".strip()
        ) from error
    except NoCredentialsError as error:
        raise FinepdfsError(f"{uri} needs AWS credentials. Set AWS_PROFILE, or run `aws configure`.") from error
    except BotoCoreError as error:
        raise FinepdfsError(f"{uri}: {error}") from error
