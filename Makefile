VERSION ?= $(shell sed -n 's/^appVersion: *//p' charts/weir/Chart.yaml)
IMAGE ?= weir
ARCH ?= $(shell go env GOARCH)
CONTAINER_TOOL ?= docker
DIST ?= dist
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
# Static, and free of the paths of the machine that built it.
RELEASE_BUILD ?= CGO_ENABLED=0 go build -trimpath
FUZZTIME ?= 15s
SOAKTIME ?= 10m

# test/bench and test/oracles are modules of their own, so that their heavy dependencies are not Weir's.
NESTED_MODULES := $(patsubst %/go.mod,%,$(wildcard test/*/go.mod test/*/*/go.mod))
ORACLE_MODULES := $(filter test/oracles%,$(NESTED_MODULES))
LINT_MODULES ?= . $(NESTED_MODULES)

DEMO_TOOLS := kube-apiserver etcd kubectl nginx
TEST_TOOLS := $(DEMO_TOOLS) helm valkey-server valkey-cli chromium curl

export PATH := $(CURDIR)/bin:$(PATH)
# Cached findings name the files of the checkout that made them. Once that is gone,
# another checkout cannot read their nolint comments, and reports them all.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache

.DEFAULT_GOAL := help
.PHONY: help tools build test test-race test-java test-oracles lint generate demo demo-room bench soak fuzz image dist FORCE

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile

tools: ## Put every program that the other targets need into ./bin
	@hack/tools $(TEST_TOOLS) golangci-lint controller-gen

build: ## Build ./bin/weir
	go build -ldflags='-s -w' -o bin/weir ./cmd/weir

# No cached results: Go does not see the binary, the chart or the tools change.
test: build ## Run every test, against a real API server, nginx, Valkey and Chromium
	@hack/tools $(TEST_TOOLS)
	WEIR_BINARY=$(CURDIR)/bin/weir go test -count 1 -timeout 20m ./...

# Specs kill weir, so its exit code tells of no race: every process reports to a file instead.
test-race: ## Run every test under the race detector, the weir binary included
	@hack/tools $(TEST_TOOLS)
	go build -race -o bin/weir-race ./cmd/weir
	rm -f bin/race.*
	GORACE=log_path=$(CURDIR)/bin/race WEIR_BINARY=$(CURDIR)/bin/weir-race go test -count 1 -race -timeout 40m ./...; \
		status=$$?; ! cat bin/race.* 2>/dev/null && exit $$status

test-java: ## Run the Bucket4j expressions in Spring and Tomcat, from Debian's packages
	@hack/tools java-libraries
	go test -tags java -count 1 ./test/java

# No cached results: these run the weir binary, whose changes Go does not see.
test-oracles: ## Check the Istio and Envoy Gateway output with those projects' own translators
	set -e; for module in $(ORACLE_MODULES); do go test -C $$module -count 1 -timeout 30m ./...; done

lint: ## Run go vet and golangci-lint on every module, and helm lint on the chart
	@hack/tools golangci-lint helm
	set -e; for module in $(LINT_MODULES); do (cd $$module && go vet ./... && golangci-lint run ./...); done
	helm lint --strict charts/weir

generate: ## Regenerate the deep copies, the CRDs, the docs table and the kustomize bases
	@hack/tools controller-gen helm
	go generate ./...
	hack/manifests

demo: build ## Watch nginx refuse requests because of a policy applied with kubectl
	@hack/tools $(DEMO_TOOLS)
	@go run ./hack/demo

demo-room: build ## Watch a waiting room open, queue visitors and drain
	@hack/tools nginx valkey-server
	@go run ./hack/demo-room

bench: build ## Run every benchmark beside its peers and print the ratios
	@hack/tools $(DEMO_TOOLS) valkey-server valkey-cli
	@set -e; cd test/bench; for program in $$(go list -f '{{if eq .Name "main"}}{{.ImportPath}}{{end}}' ./...); do go run $$program; echo; done

soak: build ## Kill and restart every part in turn, under load, for SOAKTIME
	@hack/tools $(DEMO_TOOLS) helm valkey-server valkey-cli
	go test -tags soak -count 1 -timeout 0 -v ./test/e2e -ginkgo.label-filter soak -ginkgo.timeout 24h -soak.time $(SOAKTIME)

fuzz: ## Run each fuzz target for FUZZTIME
	hack/fuzz $(FUZZTIME)

image: $(DIST)/linux_$(ARCH)/weir ## Build the image IMAGE:VERSION with CONTAINER_TOOL: docker, podman or buildah
	$(CONTAINER_TOOL) build --platform linux/$(ARCH) --file Dockerfile --tag $(IMAGE):$(VERSION) $(DIST)

dist: $(PLATFORMS:%=$(DIST)/%/weir) ## Build the binaries, the packaged chart and install.yaml for IMAGE into DIST
	@hack/tools helm
	helm package charts/weir --version $(VERSION) --app-version $(VERSION) --destination $(DIST)
	cp config/default/namespace.yaml $(DIST)/install.yaml
	helm template weir $(DIST)/weir-$(VERSION).tgz --namespace weir-system --set image.repository=$(IMAGE) >>$(DIST)/install.yaml

# Go knows better than make whether a binary is current.
$(DIST)/%/weir: FORCE
	GOOS=$(firstword $(subst _, ,$*)) GOARCH=$(lastword $(subst _, ,$*)) $(RELEASE_BUILD) -ldflags='-s -w -X main.version=$(VERSION)' -o $@ ./cmd/weir
