# This workflow has not yet run on GitHub. `make test-release-tools` runs its make targets against a registry on loopback.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write # to draft the release
      packages: write # to push the image
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          # Nothing that another run has left may get into a release.
          cache: false
      - name: Name the image
        run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME" >> "$GITHUB_ENV"
      - name: Build the image, chart, archives, bills of materials and checksums
        run: make release VERSION="$GITHUB_REF_NAME" IMAGE="$IMAGE"
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          make release-push IMAGE="$IMAGE"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" dist/release/* --draft --verify-tag --generate-notes --prerelease="$PRERELEASE"
