# Needs only Go and make. Everything that is built goes in bin/.

# Only the race detector needs cgo, and one setting keeps one build cache.
export CGO_ENABLED := 0

CONTROL_PLANE := bin/controlplane/kubectl
KUBE_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' test/controlplane/go.mod)
VERSION_VARS := gitVersion=$(KUBE_VERSION) gitMajor=1 gitMinor=$(word 2,$(subst ., ,$(KUBE_VERSION)))
SERVERS := vault moto flask flask-cors postgresql "kubernetes-helm>=4"
HUB_RELEASE := 1.29.4
MEMBER_RELEASE := 1.21.2
NODE_RELEASE := 1.34.3
NODE_TESTS := .
MEMBER_TESTS := Member|Minted|Tokens|Karmada|Join|ARole
BENCH := .
RACE := ./...
RACE_REPORTS := $(CURDIR)/bin/races
FUZZ := .
FUZZTIME := 30s
ENGINES := produce deliver rollout
LEAST_COVERAGE := 70
GENERATED := api deploy/chart/files/crds docs/reference/api.md docs/reference/cli.md
RELEASES := $(shell grep '^[0-9a-f]' test/released/releases.txt)

.PHONY: build servers unit coverage test test-members test-node test-upgrade pin-release test-on fault fuzz bench bench-check race lint generate verify demo sandbox sandbox-down clean

build: ## Build bin/keyward
	go build -o bin/keyward ./cmd/keyward
	@ln -sf keyward bin/kubectl-keyward

# The packages under test/ are left out because they build the program, or start a control plane.
unit: ## Run the tests that need no cluster and no server, and check how much of the engines they cover
	go test -short ./api/... ./cmd/... ./internal/... ./test/layout
	@$(MAKE) --no-print-directory coverage

coverage: ## Fail if the tests that need no cluster cover too little of an engine
	@mkdir -p bin
	@for engine in $(ENGINES); do \
		go test -short -coverprofile bin/$$engine.cover ./internal/$$engine/... >/dev/null && \
		go tool cover -func bin/$$engine.cover | awk -v engine=$$engine -v least=$(LEAST_COVERAGE) \
			'END {print engine ": " $$3 " of statements, and the least allowed is " least "%"; exit ($$3 + 0 < least)}' || exit 1; \
	done

# Tests build the program themselves, so Go's cache of results does not see it change: hence -count 1. `make lint` runs go vet.
test: $(CONTROL_PLANE) servers ## Run all tests, on a real control plane
	go test -vet off -count 1 -parallel 5 -timeout 40m ./...

test-members: $(CONTROL_PLANE) bin/kubernetes-$(MEMBER_RELEASE) ## Run the tests of members on an old release from conda-forge
	KEYWARD_MEMBER_RELEASE=$(MEMBER_RELEASE) go test -count 1 -parallel 4 -timeout 20m ./test/e2e -run '$(MEMBER_TESTS)'

# The image is built without -trimpath, so that it shares Go's build cache with the other tests.
test-node: $(CONTROL_PLANE) servers bin/kubernetes-$(NODE_RELEASE) bin/container-runtime ## Run the image and real pods on an isolated node. It needs root
	go run -C tools/release . -source "$(CURDIR)" -out "$(CURDIR)/dist/node" -native image
	go build -o dist/node/ ./cmd/keyward ./test/cmd/keyapp
	KEYWARD_NODE_RELEASE=$(NODE_RELEASE) go test -count 1 -parallel 4 -timeout 15m -v ./test/node -run '$(NODE_TESTS)'

# The packages are only unpacked, so that no service starts.
bin/container-runtime:
	rm -rf $@.partial && mkdir -p $@.partial
	cd $@.partial && apt-get download -qq containerd runc containernetworking-plugins
	cd $@.partial && for package in *.deb; do dpkg-deb -x "$$package" . && rm "$$package" || exit 1; done
	mv $@.partial $@

test-upgrade: $(CONTROL_PLANE) servers $(RELEASES:%=bin/releases/%/keyward) ## Upgrade to this build from each released commit
	KEYWARD_UPGRADE_FROM="$(RELEASES)" go test -count 1 -parallel 2 -timeout 30m ./test/upgrade

pin-release: $(CONTROL_PLANE) servers bin/releases/$(lastword $(RELEASES))/keyward ## Write the golden files of the last released commit
	KEYWARD_PIN=$(lastword $(RELEASES)) go test -count 1 -timeout 30m -run '^TestPin' ./test/released ./test/upgrade

# A commit never changes, so each is built once. Its tree stays beside the program.
bin/releases/%/keyward:
	@git cat-file -e '$*^{commit}' 2>/dev/null || { \
		echo "The released commit $* is not in this checkout's history."; \
		echo "In a shallow clone, run: git fetch --unshallow"; exit 1; }
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive --output $(@D)/source.tar $*
	tar -x -f $(@D)/source.tar -C $(@D)/source && rm $(@D)/source.tar
	go build -C $(@D)/source -buildvcs=false -o ../keyward ./cmd/keyward

test-on: $(CONTROL_PLANE) servers bin/kubernetes-$(HUB_RELEASE) ## Run the end-to-end tests with a hub of another release from conda-forge
	KEYWARD_HUB_RELEASE=$(HUB_RELEASE) go test -count 1 -parallel 5 -timeout 40m ./test/e2e

fault: $(CONTROL_PLANE) servers ## Run every test under faults; make test runs a slice of them
	KEYWARD_FAULTS=all go test -count 1 -parallel 7 -timeout 90m ./test/fault

fuzz: ## Run each fuzz test for FUZZTIME. FUZZ=store picks some by package or name
	test/fuzz.sh '$(FUZZTIME)' '$(FUZZ)'

bench: $(CONTROL_PLANE) servers bin/kubernetes-1.34.3 ## Measure speed and memory, on Linux. BENCH=FanOut runs one benchmark
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 3h ./test/bench

bench-check: $(CONTROL_PLANE) servers ## Run the benchmarks at tiny sizes, to show that they work
	go test -run '^$$' -bench . -benchtime 1x -short ./test/bench

bin/kubernetes-%:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --override-channels --channel conda-forge kubernetes-server=$* etcd=3.4

# A controller that a test kills has no exit status to tell of a race, so each process writes its reports to a file.
race: $(CONTROL_PLANE) servers ## Run the tests under the race detector, the controller too. It needs a C compiler. RACE picks the packages
	rm -rf "$(RACE_REPORTS)" && mkdir "$(RACE_REPORTS)"
	CGO_ENABLED=1 GOFLAGS=-race GORACE='log_path="$(RACE_REPORTS)/report"' go test -count 1 -parallel 4 -timeout 90m $(RACE); \
		status=$$?; ! grep -r '' "$(RACE_REPORTS)" --no-filename && exit $$status

servers: ## Install the other programs that tests use, if micromamba is there to do it
	@if test -x bin/servers/bin/vault -a -x bin/servers/bin/moto_server -a -x bin/servers/bin/postgres -a -x bin/servers/bin/helm; then :; \
	elif command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix "$(CURDIR)/bin/servers" --override-channels --channel conda-forge $(SERVERS); \
	else echo "No micromamba: the tests that need vault, moto_server, postgres or helm use those on PATH, or are skipped."; fi
	@if command -v micromamba >/dev/null; then $(MAKE) --silent bin/mysql/bin/mysqld bin/valkey/bin/valkey-server; \
	else echo "No micromamba: the tests that need mysqld or valkey-server use those on PATH, or are skipped."; fi
	@if test -d bin/mariadb; then :; \
	elif apt-cache show mariadb-server-core >/dev/null 2>&1; then $(MAKE) --silent bin/mariadb; \
	else echo "apt knows no mariadb-server-core: the tests that need mariadbd use the one on PATH, or are skipped."; fi

bin/mysql/bin/mysqld bin/valkey/bin/valkey-server:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D:/bin=)" --override-channels --channel conda-forge $(notdir $(@D:/bin=))-server

# conda-forge has no MariaDB. Debian's is only unpacked, so that no service starts, with the libraries that a small system lacks.
bin/mariadb:
	rm -rf $@.partial && mkdir -p $@.partial
	cd $@.partial && apt-get download -qq -o APT::Sandbox::User="$$(id -un)" mariadb-server-core mariadb-server mariadb-client-core \
		$$(apt-cache depends mariadb-server-core | awk '$$1 == "Depends:" && $$2 ~ /^lib(aio|numa|pmem|uring)/ {print $$2}')
	cd $@.partial && for package in *.deb; do dpkg-deb -x "$$package" . && rm "$$package" || exit 1; done
	mv $@.partial $@

lint: bin/golangci-lint ## Run the type checks and the linters
	go build ./...
	go vet ./...
	bin/golangci-lint run ./...
	cd test/controlplane && go vet . && ../../bin/golangci-lint run .
	cd tools/release && go vet . && ../../bin/golangci-lint run .

generate: bin/controller-gen ## Write the deep copies, the CRDs, and the references of the API and the commands
	rm -f deploy/chart/files/crds/*.yaml
	bin/controller-gen object crd paths=./api/... output:crd:dir=deploy/chart/files/crds
	@$(MAKE) --no-print-directory reference

verify: ## Fail if a generated file or go.mod is out of date
	@before=$$(find $(GENERATED) -type f | sort | xargs cksum) && $(MAKE) --no-print-directory generate && \
		test "$$before" = "$$(find $(GENERATED) -type f | sort | xargs cksum)" || \
		{ echo "Generated files were out of date; commit what make generate wrote."; exit 1; }
	go mod tidy -diff

# These two take a ready control plane if there is one, and otherwise build the tests' own.
# CONTROL_PLANE_FROM=conda-forge, envtest or source makes the choice for them.
WITH_CONTROL_PLANE := programs=$$(bin/testbed control-plane) && KEYWARD_CONTROL_PLANE="$$programs"

demo: build bin/testbed ## Show Keyward at work on a throwaway cluster
	@$(WITH_CONTROL_PLANE) bin/testbed demo

sandbox: build bin/testbed ## Leave that cluster running, to try things
	@$(WITH_CONTROL_PLANE) bin/testbed up

sandbox-down: bin/testbed ## Stop the sandbox and remove its files
	@bin/testbed down

clean: ## Remove what was built
	rm -rf bin dist

.PHONY: bin/testbed
bin/testbed:
	go build -o $@ ./test/cmd/testbed

$(CONTROL_PLANE): $(wildcard test/controlplane/*)
	@echo "Building etcd, kube-apiserver, kube-controller-manager and kubectl $(KUBE_VERSION) from Go modules."
	@echo "The first build takes minutes: about 8 on two cores."
	go build -C test/controlplane -o ../../bin/controlplane/controlplane \
		-ldflags "-s -w $(addprefix -X k8s.io/component-base/version.,$(VERSION_VARS))" .
	@touch bin/controlplane/controlplane
	@for role in etcd kube-apiserver kube-controller-manager kubectl; do ln -sf controlplane bin/controlplane/$$role; done

# Each tool is pinned by a module of its own, which keeps it out of ours.
bin/controller-gen bin/golangci-lint: bin/%: tools/%/go.mod
	go build -C tools/$* -o ../../bin/ tool
	@touch $@

include release.mk
