# From the repository's root: docker build --file deploy/Dockerfile --tag durable-scholar .
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap git fonts-noto-cjk \
 && rm -rf /var/lib/apt/lists/*

COPY . /usr/src/durable-scholar
RUN python3 -m venv /opt/scholar \
 && /opt/scholar/bin/pip install --no-cache-dir \
      --constraint /usr/src/durable-scholar/constraints.txt "/usr/src/durable-scholar[lab]" \
 && ln -s /opt/scholar/bin/scholar /usr/local/bin/scholar

# A new volume takes its owner from these.
RUN useradd --uid 1000 --create-home scholar \
 && mkdir -p /var/lib/scholar/profiles/lab /srv/scholar/blobs \
 && chown -R scholar /var/lib/scholar /srv/scholar
USER scholar
ENV SCHOLAR_HOME=/var/lib/scholar
ENTRYPOINT ["scholar"]
CMD ["--help"]
