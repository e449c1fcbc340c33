# docker build -t nodeledger:0.3.0 .
# For Dagster and its workers, add: --build-arg EXTRAS=celery,s3,postgres
FROM python:3.11-slim AS build
ARG EXTRAS=dashboard,s3,gcs,azure,iceberg,postgres
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY pipelines pipelines
COPY schemas schemas
COPY sql sql
RUN python -m venv /opt/nodeledger \
    && /opt/nodeledger/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim
RUN useradd --uid 65532 --user-group --create-home nodeledger
COPY --from=build /opt/nodeledger /opt/nodeledger
ENV PATH=/opt/nodeledger/bin:$PATH
# By number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
WORKDIR /home/nodeledger
ENTRYPOINT ["nodeledger"]
CMD ["--help"]
