machine: laptop
agents: [codex, claude, gemini, opencode]
labels:
  constant: {team: web}
homes:
  - {path: /tmp/sample-ledger/laptop/.codex}
  - {path: /tmp/sample-ledger/laptop/.codex-work, name: work, assume_tier: priority}
  - {agent: claude, path: /tmp/sample-ledger/laptop/.claude}
  - {agent: gemini, path: /tmp/sample-ledger/laptop/.gemini}
  - {agent: opencode, path: /tmp/sample-ledger/laptop/.local/share/opencode}
