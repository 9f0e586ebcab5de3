# Every setting of codex-exporter, with its default. None is required.
# Copy what you need to codex-exporter/config.yaml in your config folder
# (~/.config on Linux), or name a file with --config.
#
# A flag beats the environment, which beats this file, which beats the one for all
# users (/etc/codex-exporter/config.yaml on Linux). Each key but homes has a
# variable: log.level is CODEX_EXPORTER_LOG_LEVEL. Paths may begin with ~, and
# relative ones count from this file's folder.

# The agents to read: codex, claude, gemini, opencode, pi, copilot, qwen, kilo, cline,
# kimi; or auto for all that are installed. Without this key it is auto, but with named
# homes it is the agents of those homes, and with a push it is codex.
agents: [auto]

# The folders in which the agents keep their logs. An agent with no home here uses
# its usual one. --codex-home and CODEX_HOME replace the Codex homes of this list.
homes: []
#  - ~/.codex
#  - path: /home/*/.codex
#  - path: ~/.codex-work
#    name: work             # the home label; by default the folder's name
#    agent: codex
#    assume_tier: priority  # the tier of requests whose log names none

# The folder of the ledger. Empty is codex-exporter in your state folder
# (~/.local/state on Linux).
state_dir: ""

# This machine's name: the label machine in reports.
machine: local

# A folder that your machines share through a sync tool. serve keeps a backup of
# the ledger there, and merges those of the others.
sync_dir: ""

# A price file to lay over the built-in table.
prices: ""

# The address of a price file, or of LiteLLM's list, that serve fetches daily. It lies
# between the built-in table and prices. 'codex-exporter prices update' fetches it now.
prices_url: ""

# The model that is assumed, and flagged, when a Codex log names none.
fallback_model: gpt-5

# Where days, weeks and months begin: Local, UTC or a zone such as Europe/Berlin.
timezone: Local
week_start: monday

# Show Codex's names for its threads in tables and on the page. They come from
# prompts, so they are never stored, scraped, pushed or exported.
show_titles: false

# The address of the HTTP server, or off.
listen: 127.0.0.1:19464

# The least time between two looks at all files. A scrape checks the active ones itself.
sweep_interval: 2s

web:
  # An exporter-toolkit file with TLS and basic auth settings.
  config_file: ""
  # The names, beside the loopback ones, under which browsers are served.
  allowed_hosts: []

# What your plans cost in dollars a month, for `explain`, such as {codex: 200, claude: 100}.
plans: {}

labels:
  # How a project is shown: name, hash or off.
  project: name
  # Labels for every usage series, record and CSV or JSON report, such as {team: platform}.
  # ${NAME} in a value stands for that environment variable: {user: "${USER:-unknown}"}.
  constant: {}
  # Your own programs that `report context` and the metrics may name, such as [deploy.sh].
  programs: []
  # Patterns of repositories, such as ["acme/*"]. If there are any, the project, repo and
  # branch of all other work are "other" in metrics and records.
  repos: []

metrics:
  # How many of the most recently active sessions have series. 0 turns them off.
  sessions: 100
  # Families to leave out, by name or pattern, such as ["codex_usage_tool_*"].
  disable: []
  # The most values of one label. Later ones become __other__.
  max_label_values: 1000
  # Add the gen_ai.client.token.usage histogram.
  gen_ai: false

# In US dollars. 0 is no budget.
budgets:
  day: 0
  week: 0
  month: 0
  # One session, with its subagents.
  session: 0
  # The percent of any quota window that is to stay unused.
  quota_reserve: 0

# What the hook of 'guard install' does: see docs/budgets.md.
guard:
  # At a limit: block, or only warn.
  mode: block
  # The percent of a limit at which it warns, once.
  warn_at: 80

# Whom serve tells when a budget or a quota passes a level.
notify:
  # The levels, in percent.
  at: [80, 100]
  # A program and its arguments, such as [notify-send, Codex]. The text is added as the last one.
  command: []
  # A URL that is sent {"text": ...}, as Slack takes it. ${NAME} stands for that environment variable.
  webhook: ""

otlp:
  # Setting an endpoint, such as http://localhost:4318, turns the push on.
  endpoint: ""
  # With no endpoint here, true pushes to the one in OTEL_EXPORTER_OTLP_ENDPOINT. That variable alone turns nothing on.
  enabled: false
  # Also send each request as a log record: see docs/otlp.md.
  records: false
  # No record of a request before this day, such as 2026-11-01, is sent.
  since: ""
  # http/protobuf or grpc.
  protocol: http/protobuf
  # ${NAME} in a value stands for that environment variable. If this file names an endpoint,
  # its headers and certificates go to no other server.
  headers: {}
  interval: 1m
  timeout: 10s
  # gzip or none.
  compression: gzip
  # A private authority's certificate, and a client certificate with its key.
  ca_file: ""
  cert_file: ""
  key_file: ""
  # Such as {service.name: codex-exporter}, which Prometheus shows as the job.
  resource_attributes: {}

log:
  # debug, info, warn or error.
  level: info
  # logfmt or json.
  format: logfmt

# Only codex-gateway reads this section: see docs/gateway.md.
gateway:
  listen: 127.0.0.1:11435
  # The bearer token that clients need. By default gateway/token in the state folder.
  token_file: ""
  # The Codex CLI and its home. By default the one on the PATH, and the home it would choose.
  codex: ""
  codex_home: ""
  # Other names for models, such as gpt-4o: gpt-5.5.
  aliases: {}
  # Give Codex the name of an unknown model, rather than answer 404.
  pass_through: false
  # no-tools, or read-only, workspace-write or danger-full-access. Each of these three turns
  # Codex's shell, file and web tools on, and lets any client read your files.
  sandbox: no-tools
  # never, on-request or untrusted. Whatever needs an approval is declined.
  approval_policy: never
  # Where Codex works. By default an empty folder in the state folder.
  workdir: ""
  # Leave on the MCP servers, plugins, apps, skills and hooks of your Codex.
  extensions: false
  # More requests at one time get a 429.
  max_concurrent: 32
  # How long an unused conversation is remembered.
  conversation_ttl: 24h
  # Log a line for each request, without its content.
  log_requests: false
