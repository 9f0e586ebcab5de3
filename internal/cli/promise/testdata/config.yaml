# Every released setting, with a value that is not empty.
agents: [codex]
homes: [{path: ~/.codex, name: work, agent: codex, assume_tier: priority}]
state_dir: other-state
machine: box
sync_dir: sync
show_titles: true
prices: prices.yaml
fallback_model: gpt-5
timezone: UTC
week_start: sunday
listen: "off"
sweep_interval: 3s
web: {config_file: web.yaml, allowed_hosts: [box]}
labels: {project: hash, constant: {a: b}}
metrics: {sessions: 5, disable: [go_*], max_label_values: 50, gen_ai: true}
budgets: {day: 1, week: 2, month: 3, session: 1, quota_reserve: 5}
guard: {mode: warn, warn_at: 50}
notify: {at: [50], command: ["true"], webhook: COLLECTOR}
otlp:
  endpoint: COLLECTOR
  records: true
  protocol: http/protobuf
  headers: {a: b}
  interval: 30s
  timeout: 5s
  compression: none
  ca_file: ca.pem
  cert_file: cert.pem
  key_file: key.pem
  resource_attributes: {a: b}
log: {level: warn, format: json}
gateway:
  listen: 127.0.0.1:0
  token_file: token
  codex: ./codex
  codex_home: ~/.codex
  aliases: {a: b}
  pass_through: true
  sandbox: read-only
  approval_policy: untrusted
  workdir: work
  extensions: true
  max_concurrent: 2
  conversation_ttl: 1h
  log_requests: true
