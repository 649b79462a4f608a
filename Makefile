GOLANGCI_VERSION := v2.15.0
GOLANGCI := $(CURDIR)/bin/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
PYTHON_TOOLS := bin/python/bin
APACHE := KEEPUP_TEST_KAFKA=apache
# Packages that the race detector would only slow down. The staged incidents need Apache Kafka to run anything.
NO_GOROUTINES := alert|config|diagnose|lag|records|sched|show|staging|wire
FUZZ_TIME ?= 30s
BENCH ?= .

.PHONY: build check test test-race test-kafka lint fuzz chaos bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/keepup ./cmd/keepup

# Everything that CI runs.
check: lint test test-race test-kafka

# On the embedded broker. Needs only Go.
test:
	go test ./...

# SQLite is translated C with locks of its own, and ten times slower when instrumented.
test-race:
	go test -race -gcflags='modernc.org/...=-race=false' $$(go list ./... | grep -vE '/internal/($(NO_GOROUTINES))$$')

# The same tests on Apache Kafka. One package at a time, as each starts brokers.
test-kafka:
	$(APACHE) go test -count=1 -p=1 -timeout=20m ./...
	cd bench && $(APACHE) go test -count=1 ./...

lint: $(GOLANGCI) $(PYTHON_TOOLS)/mypy
	go mod tidy -diff
	$(GOLANGCI) run ./...
	cd bench && go mod tidy -diff && $(GOLANGCI) run ./...
	$(PYTHON_TOOLS)/ruff check --no-cache interop
	$(PYTHON_TOOLS)/mypy --strict --cache-dir=bin/mypy interop/*.py

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz' || true); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$package; \
		done; \
	done

chaos:
	$(APACHE) go test -count=1 -v -run TestChaos -timeout=30m ./internal/chaos -long

bench:
	cd bench && $(APACHE) go test -run '^$$' -bench '$(BENCH)' -benchtime=1x -timeout=2h

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(PYTHON_TOOLS)/mypy:
	python3 -m venv bin/python
	$(PYTHON_TOOLS)/pip install --quiet ruff==0.17.8 mypy==2.5.0 confluent-kafka==2.16.2
