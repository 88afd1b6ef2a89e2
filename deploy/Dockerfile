# Every command, on a CPU.
# From the repository's top: docker build -f deploy/Dockerfile -t tidings .
FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/tidings
COPY . /source
RUN --mount=type=cache,target=/root/.cache/pip /opt/tidings/bin/pip install "/source[s3]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home tidings && install -d -o tidings /data
COPY --from=build /opt/tidings /opt/tidings
ENV PATH=/opt/tidings/bin:$PATH TIDINGS_STATE=/data
USER 10001
WORKDIR /data
ENTRYPOINT ["tidings"]
CMD ["--help"]
