FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 VIRTUAL_ENV=/opt/venv
WORKDIR /source
RUN python -m venv /opt/venv

# EXTRAS=encoders allows other embedding models, and brings torch. That comes first, and for the
# CPU, because the build that pip would choose brings gigabytes of CUDA.
ARG EXTRAS=""
COPY constraints.txt ./
RUN case "$EXTRAS" in *encoders*) \
    pip install uv && uv pip install --torch-backend cpu --constraint constraints.txt torch;; esac

COPY . .
RUN /opt/venv/bin/pip install --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home ledger && install -d -o ledger /data /models
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH HF_HOME=/models LESSONLEDGER_HOST=0.0.0.0
USER 10001
WORKDIR /data
EXPOSE 8420
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8420/ready')"]
ENTRYPOINT ["lessonledger"]
CMD ["serve"]
