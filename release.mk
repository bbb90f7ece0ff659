# What is shipped. All of it is written under dist/.

export CGO_ENABLED := 0

# A source archive has no git, so give it one: make dist VERSION=v1.2.3
VERSION ?= $(shell test -e .git && git describe --tags --match 'v*' --always --dirty 2>/dev/null || echo devel)
# The tests of these targets set the next three, to release a small stand-in into a directory of their own.
DIST := $(CURDIR)/dist
RELEASE_SOURCE := $(CURDIR)
TRIMPATH := -trimpath
RELEASE := go run -C tools/release . -source "$(RELEASE_SOURCE)" -out "$(DIST)"
RELEASE_BUILD = $(RELEASE) $(TRIMPATH) -version "$(VERSION)"

ifneq ($(filter push release release-push,$(MAKECMDGOALS)),)
ifeq ($(IMAGE),)
$(error Say where the image goes: make $(MAKECMDGOALS) IMAGE=registry.example.test/keyward:v1.2.3)
endif
endif

.PHONY: image push dist release release-push test-release-tools vulncheck reference

image: ## Build the image for amd64 and arm64, as an OCI layout in dist/image
	$(RELEASE_BUILD) image

push: image ## Push it to IMAGE, with the credentials of docker login or podman login
	$(RELEASE) push "$(IMAGE)"

dist: ## Build the command line for Linux, macOS and Windows, with checksums, in dist/archives
	$(RELEASE_BUILD) archives

release: ## Build a tag's image, and in dist/release its chart, archives, bills of materials and checksums. It publishes nothing
	$(RELEASE_BUILD) -chart "$(CURDIR)/deploy/chart" bundle "$(IMAGE)"

release-push: ## Push the image that make release built, and that its chart names
	$(RELEASE) push "$(IMAGE)"

# The test cache cannot see the sources that these tests build.
test-release-tools: ## Test the program behind image, push, dist and release
	go test -C tools/release -count 1 -timeout 30m ./...

vulncheck: bin/govulncheck ## Look for known vulnerabilities in the code that we call. It needs the network
	bin/govulncheck ./...

reference: ## Write docs/reference/api.md from the CRDs, and cli.md from the commands
	go run ./tools/reference deploy/chart/files/crds docs/reference

bin/govulncheck: tools/govulncheck/go.mod
	go build -C tools/govulncheck -o ../../bin/ tool
	@touch $@
