#!/usr/bin/env bash
# The official MCP conformance suite. It serves nothing: after `install`, run conformance/bin/conformance.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  command -v micromamba >/dev/null || unavailable "The suite needs Node 22, from conda-forge. Install micromamba."
  micromamba create -q -y -p "$PWD/node" -c conda-forge nodejs=22
  PATH=$PWD/node/bin:$PATH npm install --silent --no-audit --no-fund --global --prefix . \
    @modelcontextprotocol/conformance@0.1.16
}

serve() {
  fail "There is nothing to serve. Run: $installed/node/bin/node $installed/bin/conformance"
}

main conformance "$@"
