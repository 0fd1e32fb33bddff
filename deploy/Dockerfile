# Build from the repository's root: docker build -f deploy/Dockerfile -t continuum .
FROM python:3.12-slim AS build
RUN python -m venv /opt/continuum
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY continuum continuum
COPY coordinator coordinator
RUN /opt/continuum/bin/pip install --no-cache-dir -c constraints.txt '.[server,openai]'

FROM python:3.12-slim
RUN useradd --uid 10001 --home-dir /data --create-home continuum
COPY --from=build /opt/continuum /opt/continuum
# /data holds the embedding model, and the store unless CONTINUUM_URL names another.
ENV PATH=/opt/continuum/bin:$PATH \
    CONTINUUM_URL=/data/memory.db \
    HF_HOME=/data/models \
    HF_HUB_DISABLE_TELEMETRY=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["continuum"]
CMD ["serve", "--host", "0.0.0.0"]
