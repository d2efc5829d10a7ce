#!/usr/bin/env bash
# AgentDojo's simulated tools, tasks and injections (MIT licence), which scripts/replay uses.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  python_packages agentdojo==0.1.35 -r "$here/../requirements.txt"
}

main agentdojo "$@"
