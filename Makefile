# .ci/install-tools puts pinned versions of the programs used below in $(TOOLS).
TOOLS = $(shell .ci/install-tools --bin)
MODULES := . e2e dashboards/generate

.PHONY: dashboards build test race vet lint tools e2e bench kill-test damage-test fuzz completions snapshot release release-check

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

test:
	go test ./...
	go test -C dashboards/generate ./...

race:
	go test -race -timeout 30m ./...

vet:
	for os in linux darwin windows; do GOOS=$$os go vet ./... || exit; done
	for module in $(filter-out .,$(MODULES)); do go vet -C $$module ./... || exit; done

# A shared cache remembers the paths of other checkouts, and gives false findings once they are gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	.ci/install-tools golangci-lint
	for module in $(MODULES); do (cd $$module && "$(TOOLS)/golangci-lint" run ./...) || exit; done

tools:
	.ci/install-tools

# One package at a time: each starts servers of its own.
e2e: tools
	cd e2e && go test -count 1 -p 1 -timeout 30m $$(go list ./... | grep -v /e2e/release$$)

completions:
	mkdir -p bin/completions
	for shell in bash zsh fish powershell; do \
		go run ./cmd/codex-exporter completion $$shell > bin/completions/codex-exporter.$$shell || exit; \
	done

# Builds every archive and package into dist/, and publishes nothing.
snapshot:
	.ci/install-tools goreleaser
	"$(TOOLS)/goreleaser" release --clean --snapshot
	node npm/pack.js dist

# Drafts a GitHub release of the tag that is checked out.
release:
	.ci/install-tools goreleaser
	"$(TOOLS)/goreleaser" release --clean
	node npm/pack.js dist

# Releases a clone of the last commit into a temporary folder, and tries the result.
release-check:
	.ci/install-tools actionlint goreleaser node prometheus
	"$(TOOLS)/actionlint"
	go test -C e2e -count 1 -timeout 45m ./release

dashboards:
	go run -C dashboards/generate .

# SECTIONS picks some of: scan claude scale extremes scrape idle million questions guard export page. "-home DIR real" times real logs.
bench: build
	.ci/install-tools ccusage
	go run ./bench -ccusage "$(TOOLS)/ccusage" $(SECTIONS)

kill-test:
	go test ./cmd/codex-exporter -run Kills -count 1 -timeout 2h -v -kills 500

damage-test:
	go test ./internal/ledger -run 'Damage|Model' -count 1 -timeout 2h -v -damages 350 -lives 200

# Unbounded, minimising a whole recording would take most of the time.
FUZZTIME = 10m
fuzz:
	for file in $$(grep -rl '^func Fuzz' --include '*_test.go' .); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9]*\).*/\1/p' $$file); do \
			go test "$$(dirname $$file)" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit; \
		done; \
	done
