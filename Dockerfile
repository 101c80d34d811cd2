FROM python:3.11-slim

# The torch wheels from the default index include CUDA, so this one image also serves the GPU worker.
COPY pyproject.toml README.md LICENSE /src/
COPY app /src/app
COPY worker /src/worker
COPY migrations /src/migrations
COPY docs/glossary.md /src/docs/
RUN pip install --no-cache-dir /src && rm -r /src

COPY docker/make-secrets /usr/local/bin/make-secrets
# A new named volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home --uid 10001 earwitness \
    && install -d -o earwitness /data /cache /secrets
USER 10001
ENV EARWITNESS_DATA_DIR=/data XDG_CACHE_HOME=/cache NUMBA_CACHE_DIR=/cache/numba
EXPOSE 8000
CMD ["earwitness", "serve", "--host", "0.0.0.0"]
