# What is shipped. All of it is written under dist/.

export CGO_ENABLED := 0

# A source archive has no git, so give it one: make dist VERSION=v1.2.3
VERSION ?= $(shell test -e .git && git describe --tags --match 'v*' --always --dirty 2>/dev/null || echo devel)
RELEASE := go run -C tools/release . -source "$(CURDIR)" -out "$(CURDIR)/dist"
RELEASE_BUILD = $(RELEASE) -trimpath -version "$(VERSION)"

ifneq ($(filter push,$(MAKECMDGOALS)),)
ifeq ($(IMAGE),)
$(error Say where to push: make push IMAGE=registry.example.test/keyward:v1.2.3)
endif
endif

.PHONY: image push dist test-release-tools vulncheck reference

image: ## Build the image for amd64 and arm64, as an OCI layout in dist/image
	$(RELEASE_BUILD) image

push: image ## Push it to IMAGE, with the credentials of docker login or podman login
	$(RELEASE) push "$(IMAGE)"

dist: ## Build the command line for Linux, macOS and Windows, with checksums, in dist/archives
	$(RELEASE_BUILD) archives

# The test cache cannot see the sources that these tests build.
test-release-tools: ## Test the program behind image, push and dist
	go test -C tools/release -count 1 -timeout 30m ./...

vulncheck: bin/govulncheck ## Look for known vulnerabilities in the code that we call. It needs the network
	bin/govulncheck ./...

reference: ## Write docs/reference/api.md from the CRDs
	go run ./tools/reference deploy/chart/files/crds docs/reference/api.md

bin/govulncheck: tools/govulncheck/go.mod
	go build -C tools/govulncheck -o ../../bin/ tool
	@touch $@
