# The full image has a compiler, for platforms on which a dependency has no wheel.
FROM python:3.11-bookworm AS build
COPY pyproject.toml README.md /source/
COPY models /source/models
COPY worker /source/worker
RUN python -m venv /opt/deadpan && /opt/deadpan/bin/pip install --no-cache-dir /source

FROM python:3.11-slim-bookworm
COPY --from=build /opt/deadpan /opt/deadpan
RUN useradd --uid 10001 --no-create-home deadpan
# By number, so that Kubernetes can verify runAsNonRoot.
USER 10001
ENV PATH=/opt/deadpan/bin:$PATH \
    DEADPAN_HTTP_PORT=8066
EXPOSE 8066
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['DEADPAN_HTTP_PORT']), 4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["deadpan"]
CMD ["run"]
