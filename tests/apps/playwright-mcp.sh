#!/usr/bin/env bash
# Playwright MCP in the benchmarks' version, for its list of tools. After `install` it is in playwright-mcp/bin.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  local version
  version=$(node -p 'require(process.argv[1]).dependencies["@playwright/mcp"]' "$here/../../bench/peers.json")
  npm install --silent --no-audit --no-fund --ignore-scripts --global --prefix . "@playwright/mcp@$version"
}

serve() {
  fail "There is nothing to serve. The tests ask it for its tools over stdio."
}

main playwright-mcp "$@"
