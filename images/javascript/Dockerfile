# Node, esbuild for TypeScript, and the Python that is process 1 of every seal. The harness travels with each job.
ARG BASE=debian:trixie-slim
FROM ${BASE} AS runtime

# The pattern makes the CA bundle optional: COPY only needs one of its sources to exist.
COPY Dockerfile ca-bundle.cr[t] /usr/local/share/prooftier/

# A base that brings its own Node, such as node:22-slim, keeps it.
RUN bundle=/usr/local/share/prooftier/ca-bundle.crt; \
    if [ -f "$bundle" ]; then set -- -o "Acquire::https::CAInfo=$bundle"; fi; \
    apt-get "$@" update \
    && DEBIAN_FRONTEND=noninteractive apt-get "$@" install --yes --no-install-recommends \
        ca-certificates python3 tzdata $(command -v node >/dev/null || echo nodejs) \
    && rm -rf /var/lib/apt/lists/*

# The operator's registry settings may hold a token, so only this stage sees them. `images build` then removes it.
FROM runtime AS fetched
LABEL prooftier.kind=stage
COPY * /settings/
RUN sh /settings/fetch.sh /out && python3 /settings/kit.py /out/opt/prooftier/kit

FROM runtime
COPY --from=fetched /out /

# Debian's Node would let a probe import Debian's acorn, minimatch and others in place of the repository's versions.
# Of those packages, only the files stay that Node itself is made of, which its library names.
RUN parts=$(grep -ahos '/usr/share/nodejs/[-./_a-zA-Z0-9]*\.js' /usr/lib/*/libnode.so.* | sort -u); \
    if [ -n "$parts" ]; then \
        tar --create --dereference --absolute-names --file /parts.tar $parts \
        && rm -r /usr/share/nodejs && tar --extract --absolute-names --file /parts.tar && rm /parts.tar; \
    fi \
    && node --eval 0 && npm --version
LABEL prooftier.language=javascript
