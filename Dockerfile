# Runs any graphrec command, and by default the server. See docs/serving.md.
FROM python:3.13-slim

COPY . /src
RUN pip install --no-cache-dir "/src[serve]" \
    && rm -r /src \
    && useradd --uid 1000 --create-home graphrec \
    && install -d -o graphrec /data

USER 1000
# The graph is /data/graphrec.db, unless GRAPHREC_DB or NEO4J_URI names another.
WORKDIR /data
VOLUME /data
# The package's own folder is read-only to this user, and compiled kernels should outlive a restart.
ENV NUMBA_CACHE_DIR=/data/.kernels

EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=2m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["graphrec"]
CMD ["serve", "--host", "0.0.0.0"]
