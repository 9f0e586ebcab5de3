# From the root of the repository: docker build -f deploy/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/codex-exporter ./cmd/codex-exporter
# A new volume takes this mode, so the container can run as whoever owns the logs.
RUN mkdir -m 1777 /out/state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /
ENV CODEX_HOME=/codex
ENV CODEX_EXPORTER_STATE_DIR=/state/codex-exporter
ENV CODEX_EXPORTER_LISTEN=0.0.0.0:19464
VOLUME /state
EXPOSE 19464
ENTRYPOINT ["/codex-exporter"]
CMD ["serve"]
