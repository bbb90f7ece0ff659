name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # `make test-upgrade` builds the released commits from the history.
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          # The control plane and each tool are modules of their own.
          cache-dependency-path: "**/go.sum"
      # The Makefile installs the tests' servers from conda-forge with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # .ci/run would install it too, but has no root here.
      - name: Install keytool if it is missing
        run: command -v keytool || { sudo apt-get update -qq && sudo apt-get install -y -qq default-jre-headless; }
      - name: Install age and jq if they are missing
        run: (command -v age && command -v jq) || { sudo apt-get update -qq && sudo apt-get install -y -qq age jq; }
      - run: .ci/run
