GOLANGCI_VERSION := 2.12.2
GOLANGCI := $(CURDIR)/bin/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
PYTHON_TOOLS := bin/python/bin
NODE_TOOLS := $(CURDIR)/bin/js/node_modules
APACHE := KEEPUP_TEST_KAFKA=apache
# A count, since Go 1.26 can fail a fuzz run that ends by the clock.
FUZZ_RUNS ?= 200000
BENCH ?= .
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

# These start no goroutines and reach no broker, so one plain run of their tests is enough.
SELF_CONTAINED := alert|checklist|config|consumerconfig|diagnose|dlt|keys|lag|ledger|placement|plan|records|released|runbook|sched|show|wire
packages_except = $$(go list ./... | grep -vE '/(docs|internal/($(1)))$$')
# Without Apache Kafka, staging only replays recordings. The dashboard's code runs in the browser.
# Only one of the history's tests is concurrent, and the rest are slow under the detector.
# The faults keep time, and packaging has no code of its own.
RACE_PACKAGES := $(call packages_except,$(SELF_CONTAINED)|staging|dashboard|history|faults|packaging)
# Building from nothing is much of a CI run, and goes faster when the compiler collects less garbage.
FAST_TOOLS := GOGC=400
compile = $(FAST_TOOLS) go list -export -deps -test $(1) >/dev/null

.PHONY: build build-race dist check test test-race test-kafka test-install lint record-api fuzz chaos soak bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/keepup ./cmd/keepup

# An archive for each of PLATFORMS, and SHA256SUMS.
dist:
	$(FAST_TOOLS) internal/packaging/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)

# Everything that CI runs.
check: lint test test-race test-kafka

# On the embedded broker. Needs only Go, and skips the dashboard's tests where there is no Chromium.
test:
	$(call compile,./...)
	go test ./...

test-race: build-race
	go test -race $(RACE_PACKAGES)
	go test -race -run TestMaintenanceBesideSweepsAndQueries ./internal/history

build-race:
	$(call compile,-race $(RACE_PACKAGES))

# The same tests on Apache Kafka. Two packages at a time, as each starts brokers; staged incidents and faults keep time, so they run alone.
test-kafka:
	$(APACHE) go test -count=1 -p=2 -timeout=20m $(call packages_except,$(SELF_CONTAINED)|dashboard|demo|history|staging|faults)
	$(APACHE) go test -count=1 -p=1 -timeout=20m ./internal/staging ./internal/faults
	$(APACHE) go test -count=1 -run OnKafka ./internal/dashboard
	cd bench && $(APACHE) go test -count=1 ./...

# Installs from an archive and with go install, which sees only what is committed. It compiles too much for CI.
test-install:
	go test -count=1 -v -run TestInstall -timeout=30m ./internal/packaging -install

lint: $(GOLANGCI) $(PYTHON_TOOLS)/mypy $(NODE_TOOLS)/.bin/tsc
	go mod tidy -diff
	$(FAST_TOOLS) $(GOLANGCI) run ./...
	cd bench && go mod tidy -diff && $(FAST_TOOLS) $(GOLANGCI) run ./...
	$(PYTHON_TOOLS)/ruff check --no-cache interop
	$(PYTHON_TOOLS)/mypy --strict --cache-dir=bin/mypy interop/*.py
	cd internal/dashboard && NODE_PATH=$(NODE_TOOLS) $(NODE_TOOLS)/.bin/eslint . && $(NODE_TOOLS)/.bin/tsc

# Adds what is new to the lists in api/. It removes nothing.
record-api:
	KEEPUP_RECORD_API=1 go test -count=1 -run ^TestReleased ./...

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz' || true); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_RUNS)x -fuzzminimizetime 100x $$package; \
		done; \
	done

chaos:
	$(APACHE) go test -count=1 -v -run TestChaos -timeout=45m ./internal/chaos -long
	$(APACHE) go test -count=1 -v -run TestProof -timeout=30m ./internal/effects -long

soak:
	$(APACHE) go test -count=1 -v -timeout=60m ./internal/faults -long

bench:
	go test ./internal/history -run '^$$' -bench '$(BENCH)' -benchtime=1x -timeout=30m
	go test -run '^$$' -bench '$(BENCH)' -benchtime=9x ./internal/dashboard
	$(APACHE) go test -run '^$$' -bench '$(BENCH)' -benchtime=4x .
	cd bench && $(APACHE) go test -run '^$$' -bench '$(BENCH)' -benchtime=1x -timeout=2h

# Building the linter takes minutes, so conda-forge's build is used where it can be had.
$(GOLANGCI):
	micromamba create --quiet --yes --prefix $(dir $(@D)) --channel conda-forge golangci-lint=$(GOLANGCI_VERSION) || \
		$(FAST_TOOLS) GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)

$(NODE_TOOLS)/.bin/tsc:
	npm install --silent --no-audit --no-fund --prefix bin/js typescript@7.1.2 eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1

$(PYTHON_TOOLS)/mypy:
	python3 -m venv bin/python
	$(PYTHON_TOOLS)/pip install --quiet ruff==0.17.8 mypy==2.5.0 confluent-kafka==2.16.2
