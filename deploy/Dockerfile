# From the top of the checkout: docker build -f deploy/Dockerfile -t biodivdask .
FROM python:3.14-slim AS build
RUN pip install --no-cache-dir "uv>=0.14"
ENV UV_PROJECT_ENVIRONMENT=/opt/biodivdask
WORKDIR /source
COPY pyproject.toml uv.lock README.md ./
COPY src src
RUN uv sync --locked --no-dev --no-editable --extra kubernetes

FROM python:3.14-slim
COPY --from=build /opt/biodivdask /opt/biodivdask
RUN useradd --create-home --uid 1000 ecologist
USER 1000
WORKDIR /home/ecologist
ENV PATH=/opt/biodivdask/bin:$PATH \
    NUMBA_CACHE_DIR=/home/ecologist/kernels \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false
# Compile the kernels of both methods, at each vector width. Another kind of CPU compiles again.
RUN biodivdask demo --store warm \
    && biodivdask communities warm/simulated-inventory --store warm --k 12,20,40,56 --replicates 1 \
    && rm -r warm \
    && mkdir results
CMD ["biodivdask", "--help"]
