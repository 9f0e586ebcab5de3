# Made-up usage in place of yours, in volumes of its own.
#
#   docker compose -f compose.yaml -f compose.demo.yaml up --build
name: codex-exporter-demo

services:
  exporter:
    command: [serve, --demo]
    volumes: !reset []
