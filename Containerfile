# Sayso's image; see docs/container.md. The base needs apt, and Python 3.11 or later with venv.
ARG BASE=python:3.11-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 sayso \
    && useradd --uid 10001 --gid sayso --home-dir /var/lib/sayso sayso \
    && install --directory --owner sayso --group sayso --mode 700 /var/lib/sayso

COPY . /usr/src/sayso
RUN python3 -m venv /opt/sayso \
    && cd /usr/src/sayso \
    && /opt/sayso/bin/pip install --no-cache-dir --constraint constraints.txt '.[postgres]'
ENV PATH=/opt/sayso/bin:$PATH

# By number, so that an orchestrator can tell that it is not root.
USER 10001:10001
# The config, the data and the jobs' own files.
VOLUME /var/lib/sayso
WORKDIR /var/lib/sayso
EXPOSE 8787

# http.client, unlike urllib, goes through no proxy.
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python3", "-I", "-c", \
    "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8787); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]

# tini reaps what jobs leave behind. It signals only the daemon, so that runs get their `shutdown_grace`.
ENTRYPOINT ["tini", "--", "sayso"]
# With --config, a missing file is an error and not a start with the defaults.
CMD ["--config", "/var/lib/sayso/sayso.toml", "serve"]
