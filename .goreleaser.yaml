version: 2
project_name: codex-exporter

before:
  hooks:
    - make completions

builds:
  - &build
    id: codex-exporter
    main: ./cmd/codex-exporter
    binary: codex-exporter
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w
      - -X {{ .ModulePath }}/internal/version.releaseVersion={{ .Version }}
      # A snapshot of a repository without a remote has the commit "none"; Go's own record is better.
      - -X {{ .ModulePath }}/internal/version.releaseRevision={{ if ne .FullCommit "none" }}{{ .FullCommit }}{{ end }}
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: codex-gateway
    main: ./cmd/codex-gateway
    binary: codex-gateway

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - config.example.yaml
      - docs
      - examples
      - dashboards/*.json
      - dashboards/alerts.yaml
      - src: bin/completions/*
        dst: completions
        strip_parent: true

nfpms:
  - formats: [deb, rpm]
    description: Token and cost metrics from Codex session logs
    maintainer: The codex-exporter authors
    license: Apache-2.0
    section: utils
    contents:
      - {src: LICENSE, dst: /usr/share/doc/codex-exporter/copyright}
      - {src: config.example.yaml, dst: /usr/share/codex-exporter/config.example.yaml}
      - {src: dashboards/*.json, dst: /usr/share/codex-exporter/dashboards/}
      - {src: dashboards/alerts.yaml, dst: /usr/share/codex-exporter/dashboards/alerts.yaml}
      - {src: examples, dst: /usr/share/codex-exporter/examples, type: tree}
      - {src: bin/completions/codex-exporter.bash, dst: /usr/share/bash-completion/completions/codex-exporter}
      - {src: bin/completions/codex-exporter.fish, dst: /usr/share/fish/vendor_completions.d/codex-exporter.fish}
      - {src: bin/completions/codex-exporter.zsh, dst: /usr/share/zsh/vendor-completions/_codex-exporter, packager: deb}
      - {src: bin/completions/codex-exporter.zsh, dst: /usr/share/zsh/site-functions/_codex-exporter, packager: rpm}

checksum:
  name_template: checksums.txt

release:
  github: {owner: codex-exporter, name: codex-exporter}
  draft: true
