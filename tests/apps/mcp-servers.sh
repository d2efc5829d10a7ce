#!/usr/bin/env bash
# The reference MCP servers: filesystem, memory, everything and git. After `install` they are in mcp-servers/bin.
# They are used over stdio only: the HTTP mode of "everything" listens on every interface.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  npm install --silent --no-audit --no-fund --global --prefix . \
    @modelcontextprotocol/server-{filesystem,memory,everything}@2026.8.31
  # GitPython 3.3 refuses the Git that Debian and Ubuntu have.
  python_packages mcp-server-git==2026.10.19 gitpython==3.1.62
  ln -s ../venv/bin/mcp-server-git bin/
}

serve() {
  fail "There is nothing to serve. Connect one: tapfirst app add memory -- $installed/bin/mcp-server-memory"
}

main mcp-servers "$@"
