# shellcheck shell=bash
# The command line of every app. An app defines `install`, which fills the current folder and
# leaves its first data in ./seed, and `serve DATA PORT`. Then it calls `main NAME "$@"`.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/lib.sh
source "$here/../../scripts/lib.sh"

# Leaves with the status that the tests take for "skip": the app cannot be installed here.
unavailable() {
  echo "$*" >&2
  exit 77
}

python_packages() {
  python3 -m venv venv
  venv/bin/pip -q --disable-pip-version-check install "$@"
}

need_php() {
  [ "$(php -m 2>/dev/null | grep -cxE 'pdo_sqlite|mbstring|xml|intl')" = 4 ] ||
    with_apt apt_install php-cli php-sqlite3 php-mbstring php-xml php-intl
}

# Unpacks the system's packages into ./pkg, because installing them would start a server.
unpack() {
  apt-get -qq -o APT::Sandbox::User=root download "$@"
  local package link
  for package in *.deb; do
    dpkg -x "$package" pkg
    rm "$package"
  done
  find pkg -type l -lname '/*' | while read -r link; do
    ln -sfn "$PWD/pkg$(readlink "$link")" "$link"
  done
}

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

install_once() {
  mkdir -p "$1"
  (
    flock 9
    [ ! -e "$1/.installed" ] || exit 0
    find "$1" -mindepth 1 -delete
    cd "$1" || exit
    install
    touch .installed
  ) 9>"$1.lock"
}

main() {
  local name=$1 data
  installed=$(realpath -m "$TAPFIRST_TEST_APPS/$name")
  case "${2:-}/$#" in
    install/2) install_once "$installed" ;;
    serve/4)
      data=$(realpath -m "$3")
      mkdir -p "$data"
      [ -z "$(ls -A "$data")" ] || fail "$data is not empty. Give a new folder: each run starts from the seed."
      install_once "$installed"
      cp -a "$installed/seed/." "$data"
      cd "$installed" || exit
      serve "$data" "$4"
      ;;
    *) fail "Usage: $name.sh install | $name.sh serve DATA_FOLDER PORT" ;;
  esac
}
