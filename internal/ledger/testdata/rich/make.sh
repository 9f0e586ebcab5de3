#!/usr/bin/env bash
# Makes this folder's ledger and answers with a released binary: make.sh PROGRAM
set -euo pipefail
program=$(realpath "$1")
out=$(dirname "$(realpath "$0")")
repo=$out/../../../..
top=/tmp/sample-ledger
mkdir "$top" "$top/corpus"
trap 'rm -rf "$top"' EXIT
cd "$top"
tar -xf "$repo/internal/testutil/corpus/testdata/corpus.tar.zst" -C corpus
state=$top/laptop/.local/state/codex-exporter
sed '/gpt-5.4:/s/40/45/' "$out/prices.yaml" >earlier-prices.yaml
prices=(--prices "$top/earlier-prices.yaml")

as() { env -i PATH="$PATH" TZ=UTC HOME="$top/$1" "$program" "${@:2}"; }
laptop() { as laptop --config "$out/config.yaml" "${prices[@]}" "$@"; }
publish() { laptop serve --once --listen off; }
# add HOME CASE... copies recordings into a home.
add() {
  mkdir -p "$1"
  for name in "${@:2}"; do cp -r "corpus/$name/." "$1"; done
}
session() { jq -r '.requests[0].session' "corpus/$1/truth.json"; }

# Corrections: the first release counted this fork wrongly, and its log is read again.
mkdir -p "$state"
cp "$repo/cmd/codex-exporter/testdata/miscounted-format-1.db" "$state/ledger.db"
sqlite3 "$state/ledger.db" "PRAGMA journal_mode = WAL; UPDATE homes SET path = '$top/laptop/.codex' WHERE path = '/sample'"
add laptop/.codex field/slow-copy rollouts/0.177.3-{subagent,two-limits,compact-auto-local}
mv laptop/.codex/sessions/2026/10/05/{*0001.jsonl,parent.jsonl}
add laptop/.codex-work rollouts/0.144.6-{single,tools}
add laptop agents/{claude-2.1.358-fork,claude-2.1.358-subagent,gemini-0.72.0-tools,opencode-1.19.5-tools}/home
publish

# A loss and a repair: the ledger and its mirror are deleted, and only a backup is left.
laptop ledger backup "$top/backup.db"
add laptop/.codex rollouts/0.177.3-single
publish
rm -r "$state"/ledger.db* "$state/ledger.mirror" "$state/backups"
laptop ledger repair "$top/backup.db"
publish

# Tags, on a stream that has no log.
laptop run --tag job=nightly -- cat corpus/streams/exec-0.177.3-ephemeral/stdout.jsonl >/dev/null
publish

# One session is forgotten, and another is forgotten and brought back.
laptop ledger forget --session "$(session rollouts/0.177.3-subagent)"
laptop ledger forget --session "$(session rollouts/0.144.6-single)"
publish
laptop ledger forget --undo --session "$(session rollouts/0.144.6-single)"
publish

# Another machine has one of this machine's logs, two of its own, and has forgotten one of those.
add desktop/.codex rollouts/{0.177.3-two-limits,0.177.3-tier-config,0.155.1-single}
as desktop serve --once --listen off
as desktop ledger forget --session "$(session rollouts/0.155.1-single)"
as desktop ledger backup "$top/desktop.db"
laptop ledger merge "$top/desktop.db" --machine desktop

# One model's price changes.
prices=(--prices "$out/prices.yaml")
publish

# The answers come from the ledger alone.
rm -r laptop/.codex*/* laptop/.claude/* laptop/.gemini/* laptop/.local/share/opencode/* "$state/spool"
env -i TZ=UTC HOME="$top/laptop" "$program" --config "$out/config.yaml" "${prices[@]}" serve --listen 127.0.0.1:0 2>serve.log &
until curl -fs "$(grep -o 'http://[0-9.:]*' serve.log | head -1)/-/ready"; do sleep 0.1; done
curl -fs "$(grep -o 'http://[0-9.:]*' serve.log | head -1)/metrics" |
  grep -E '^codex_usage_\w+_(total|bucket|sum|count)\{' | grep -v '^codex_usage_session_' >counters.prom
kill $!
wait
laptop report daily --by agent,home,machine --format json >daily.json
laptop report session --format json >session.json
laptop report model --by tier,effort,role,project --format json >model.json
laptop report tag.job --format json >tag.json
laptop ledger info --format json >info.json
laptop export >export.jsonl
cp "$state"/ledger.{db,mirror,seen} .
tar --sort=name --owner=0 --group=0 -cf - ledger.{db,mirror,seen} ./*.json export.jsonl counters.prom | zstd -19 >"$out/sample.tar.zst"
