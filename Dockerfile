# `make image` builds this from the static binaries in dist/. The binary carries
# its own time zones and root certificates, so the image needs nothing else.
FROM scratch
ARG TARGETARCH
COPY --chmod=555 linux_${TARGETARCH}/weir /weir
LABEL org.opencontainers.image.title=weir org.opencontainers.image.licenses=Apache-2.0
USER 65532:65532
ENTRYPOINT ["/weir"]
