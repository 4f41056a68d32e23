ARG BASE=python:3.14-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# npm fetches GraphiQL's files. It stays behind in this stage.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends npm \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY requirements-otel.txt requirements-build.txt ./
RUN python3 -m venv /builder \
    && /builder/bin/pip install --require-hashes -r requirements-build.txt \
    && python3 -m venv /venv \
    && /venv/bin/pip install --require-hashes -r requirements-otel.txt
COPY pyproject.toml README.md LICENSE ./
COPY schema schema
COPY gateway gateway
RUN npm ci --prefix gateway/graphiql --ignore-scripts --no-audit --no-fund \
    && npm run --prefix gateway/graphiql vendor \
    && /builder/bin/hatchling build --target wheel \
    && /venv/bin/pip install --no-deps dist/*.whl

FROM ${BASE}
COPY --from=build /venv /venv
ENV PATH=/venv/bin:$PATH WHEELGRAPH_HOST=0.0.0.0 WHEELGRAPH_PORT=8000 WHEELGRAPH_CACHE_DIR=/cache
RUN install -d -o 10001 -m 700 /cache
# These stay writable on a read-only root.
VOLUME /cache /tmp
USER 10001
EXPOSE 8000
# http.client, because urllib would send the check through a configured proxy. Like the server,
# it ignores the `tcp://` address that a link to a service named wheelgraph puts in the variable.
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s CMD ["python3", "-c", \
    "import http.client, os; port = os.environ['WHEELGRAPH_PORT']; c = http.client.HTTPConnection('127.0.0.1', int(port) if port.isdigit() else 8000, timeout=4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["wheelgraph"]
CMD ["serve"]
