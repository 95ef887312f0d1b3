ARG BASE=python:3.13-slim
FROM ${BASE}

# The mounted checkout belongs to another user, which git refuses unless it is told otherwise.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --create-home --uid 1000 decisis

# `bedrock` or `vertex` adds that cloud's SDK.
ARG PROVIDER=""
COPY requirements*.txt /tmp/decisis/
RUN python3 -m venv /opt/decisis \
    && /opt/decisis/bin/pip install --no-cache-dir --require-hashes \
        -r /tmp/decisis/requirements.txt -r "/tmp/decisis/requirements${PROVIDER:+-$PROVIDER}.txt"

COPY pyproject.toml README.md LICENSE /tmp/decisis/
COPY prompts /tmp/decisis/prompts
COPY skills /tmp/decisis/skills
COPY src /tmp/decisis/src
RUN /opt/decisis/bin/pip install --no-cache-dir --no-deps /tmp/decisis && rm -r /tmp/decisis

ENV PATH=/opt/decisis/bin:$PATH
USER 1000
WORKDIR /repo
CMD ["decisis", "review"]
