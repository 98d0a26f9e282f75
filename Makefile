# build, demo and test need only Go, git, make and bash. The other targets install
# what they lack, through scripts/need.sh.
SHELL := bash
export PATH := $(CURDIR)/bin:$(CURDIR)/.tools/bin:$(PATH)
# Its cache holds absolute paths, so one that checkouts share reports files that are gone.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/.tools/lint-cache

.PHONY: build fleet demo test cover race lint self integration models soak fuzz bench dist clean

build:
	go build -o bin/ ./cmd/b3u

fleet:
	go build -o bin/ ./cmd/b3u-fleet

demo: build
	bash scripts/demo.sh

test:
	go test -timeout 20m ./...

# The script tests run b3u as child processes, whose counts are merged in.
cover:
	mkdir -p bin
	go test -timeout 20m -coverpkg=./dag/...,./dagmodel/...,./evidence/...,./nodes/...,./oracle/...,./pal/...,./scheduler/...,./internal/... -coverprofile=bin/cover.out ./... >bin/cover.log || { cat bin/cover.log; exit 1; }
	go tool cover -html=bin/cover.out -o bin/cover.html
	go tool cover -func=bin/cover.out | awk '$$3 == "0.0%" || $$1 == "total:"'

race:
	go test -race -timeout 25m ./...

%/node_modules: %/package-lock.json
	bash scripts/need.sh npm
	cd $* && npm ci --no-audit --no-fund
	touch $@

lint: internal/ui/web/node_modules
	bash scripts/need.sh golangci-lint
	cd internal/ui/web && npm run --silent check
	go vet -tags integration,models ./...
	golangci-lint run --build-tags integration,models ./...

integration: internal/ui/web/node_modules internal/ui/mcp/client/node_modules
	bash scripts/need.sh python3 cargo mvn chromium firefox-esr prometheus prometheus-node-exporter jaeger-all-in-one temporal gitea
	B3U_TEST_CLAUDE=$$(bash scripts/install-claude-code.sh .tools/claude-code) B3U_TEST_CODEX=$$(bash scripts/install-codex.sh .tools/codex) \
		bash scripts/integration.sh

models:
	bash scripts/need.sh python3 ollama llama-server
	B3U_TEST_MODEL=$$(bash scripts/install-model.sh .tools/model) go test -tags models -count=1 -timeout 1h -v -run TestModels ./cmd/b3u

self: build
	b3u execute ci.dag --keep-going

soak:
	B3U_SOAK_CRASHES=10000 B3U_SOAK_KILLS=1000 B3U_SOAK_ROUNDS=1000 go test -count=1 -timeout 1h -v \
		-run 'TestEveryFault|TestRepeatedCrashes|TestJournalCut|TestKills|TestAPersonWorks' ./scheduler/runfile ./nodes ./template ./cmd/b3u

fuzz:
	bash scripts/fuzz.sh $(FUZZTIME)

bench: build
	bash scripts/need.sh ninja task
	go run ./bench $(BENCH)
	B3U_BENCH_BINARY=$(CURDIR)/bin/b3u go test ./internal/repo/tree -run '^$$' -bench Unchanged -benchtime 21x -timeout 30m

dist:
	bash scripts/dist.sh dist

clean:
	rm -rf bin dist .tools .b3u internal/ui/web/node_modules internal/ui/mcp/client/node_modules
