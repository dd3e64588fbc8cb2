# Go, and the Python that is process 1 of every seal. The harness travels with each job.
ARG BASE=debian:trixie-slim
FROM ${BASE}

# The pattern makes the CA bundle optional: COPY only needs one of its sources to exist.
COPY Dockerfile ca-bundle.cr[t] /usr/local/share/prooftier/

# A base that brings its own Go, such as golang:1.25, keeps it.
RUN bundle=/usr/local/share/prooftier/ca-bundle.crt; \
    if [ -f "$bundle" ]; then set -- -o "Acquire::https::CAInfo=$bundle"; fi; \
    apt-get "$@" update \
    && DEBIAN_FRONTEND=noninteractive apt-get "$@" install --yes --no-install-recommends \
        ca-certificates python3 tzdata $(command -v go >/dev/null || echo golang-go) \
    && rm -rf /var/lib/apt/lists/*

# Go ships its standard library as source. Without this cache, every proof would compile the runtime again.
RUN GOCACHE=/opt/prooftier/go-cache CGO_ENABLED=0 GOTOOLCHAIN=local go build -gcflags=all=-dwarf=false \
        bufio context encoding/json log math/big net/http os/exec regexp testing testing/internal/testdeps \
    && chmod -R a+rX /opt/prooftier/go-cache
LABEL prooftier.language=go
