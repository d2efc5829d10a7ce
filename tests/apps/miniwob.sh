#!/usr/bin/env bash
# The task pages of MiniWoB++, without the Python that comes with them. After `install` they are in miniwob/html.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  python_packages --no-deps --target package miniwob==1.1.0
  mv package/miniwob/html .
  rm -r package venv
}

serve() {
  fail "There is nothing to serve. Run the tasks with bench/measure miniwob."
}

main miniwob "$@"
