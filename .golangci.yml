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
      # A test reads better if each step names its object, even where that is always the same one.
      - linters: [unparam]
        path: world_test\.go
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [keyward.dev/keyward]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
