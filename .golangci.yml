version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
    rules:
      # The methods of an unexported type are documented on the interface.
      - linters: [revive]
        text: "exported method .* should have comment"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [keyward.dev/keyward]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
