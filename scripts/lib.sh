# shellcheck shell=bash
# What the scripts share: where things are kept, and how they are installed.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export TAPFIRST_TEST_APPS=${TAPFIRST_TEST_APPS:-$root/.cache/apps}

fail() {
  echo "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Runs a command while no other script runs apt, which fails instead of waiting for its lists.
with_apt() {
  command -v apt-get >/dev/null ||
    fail "This system has no apt-get. Install these with its package manager and run this again: ${*:2}"
  mkdir -p "$TAPFIRST_TEST_APPS"
  (
    flock 8
    as_root apt-get -qq update
    "$@"
  ) 8>"$TAPFIRST_TEST_APPS/apt.lock"
}

apt_install() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends install "$@" >/dev/null
}
