# From the repository's root:
#   docker build --platform linux/amd64 -f infra/Dockerfile --target cpu -t finepdfs:cpu .
#   docker build --platform linux/amd64 -f infra/Dockerfile --target gpu -t finepdfs:gpu .
# Dask needs the same Python and the same package in every process, and the same text needs the same libraries,
# so both images have one base and one constraints file.

FROM python:3.14-slim-trixie AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgl1 libglib2.0-0t64 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home --uid 1000 finepdfs
ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 \
    DAGSTER_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1 \
    DASK_DISTRIBUTED__WORKER__DAEMON=False
WORKDIR /opt/finepdfs
COPY pyproject.toml infra/constraints.txt README.md workspace.yaml ./
COPY finepdfs_assets finepdfs_assets
COPY --chown=finepdfs infra/dagster.yaml /opt/dagster/dagster.yaml
RUN chown finepdfs /opt/dagster

FROM base AS gpu
# The CUDA libraries come with torch's wheels, and the driver from the host. Triton compiles kernels at run time.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
RUN uv pip install --constraint constraints.txt '.[aws,cluster,docling,models,gpu]'
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER finepdfs
WORKDIR /home/finepdfs
CMD ["finepdfs", "--help"]

FROM base AS cpu
# The `finepdfs` profile needs --build-arg EXTRAS=aws,cloud,cluster,docling,models
ARG EXTRAS=aws,cloud,cluster
RUN uv pip install --constraint constraints.txt ".[${EXTRAS}]"
USER finepdfs
WORKDIR /home/finepdfs
CMD ["finepdfs", "--help"]
