# From the root of a clone:
#   docker build -f deploy/Dockerfile --build-arg VERSION="$(git describe --tags --always)" -t keepup:local .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -gcflags=all=-dwarf=false -o /out/keepup \
      -ldflags "-s -w -X github.com/keepup-kafka/keepup/internal/cli.release=$VERSION" ./cmd/keepup \
    && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /LICENSE
COPY --from=build /out/keepup /usr/local/bin/keepup
COPY --from=build --chown=65532:65532 /out/empty /data
# Only the demo uses /tmp.
COPY --from=build --chown=65532:65532 /out/empty /tmp
USER 65532:65532
# The default data directory is under the working one, so any command line keeps its history in the volume.
WORKDIR /data
VOLUME /data
EXPOSE 9470
ENTRYPOINT ["/usr/local/bin/keepup"]
CMD ["serve", "--config=/etc/keepup/keepup.yaml", "--web-config-file=/etc/keepup/web.yaml", "--listen=:9470"]
