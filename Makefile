# .ci/install-tools puts pinned versions of the programs used below in $(TOOLS).
TOOLS = $(shell .ci/install-tools --bin)
MODULES := . e2e dashboards/generate

.PHONY: dashboards build test race vet lint tools e2e

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

test:
	go test ./...
	go test -C dashboards/generate ./...

race:
	go test -race -timeout 30m ./...

vet:
	for os in linux darwin windows; do GOOS=$$os go vet ./... || exit; done
	go vet -C e2e ./...

lint:
	.ci/install-tools golangci-lint
	for module in $(MODULES); do (cd $$module && "$(TOOLS)/golangci-lint" run ./...) || exit; done

tools:
	.ci/install-tools

# One package at a time: each starts servers of its own.
e2e: tools
	go test -C e2e -count 1 -p 1 -timeout 30m ./...

dashboards:
	go run -C dashboards/generate .
