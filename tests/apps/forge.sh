#!/usr/bin/env bash
# A real code forge: Gitea from conda-forge, on SQLite. alice/garden has a README and one issue.
# Sign in at /user/login as alice with "correct horse 9".
# What happened is in DATA/gitea.db:
#   issue (is_closed)    comment where type = 0    star    repository
# FORGE_HOST is the name that it gives itself. With FORGE_PROVIDER (an origin), FORGE_CLIENT and FORGE_SECRET,
# the only way in is "Sign in with Provider", by OpenID Connect.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

configure() {
  export GITEA_WORK_DIR=$1 HOME=$1 PATH=$PWD/env/bin:$PATH
  mkdir -p "$1/custom/conf"
  cat >"$1/custom/conf/app.ini" <<INI
RUN_USER = $(id -un)
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $2
ROOT_URL = http://${FORGE_HOST:-127.0.0.1}:$2/
PUBLIC_URL_DETECTION = auto
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = $1/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
INI
}

create() {
  curl -fs -o /dev/null --noproxy '*' --retry 120 --retry-delay 1 --retry-connrefused \
    -u 'alice:correct horse 9' -H 'Content-Type: application/json' -d "$3" "http://127.0.0.1:$1/api/v1/$2"
}

sign_in_through() {
  cat >>"$1/custom/conf/app.ini" <<INI
[service]
ENABLE_PASSWORD_SIGNIN_FORM = false
ENABLE_PASSKEY_AUTHENTICATION = false
[openid]
ENABLE_OPENID_SIGNIN = false
[oauth2_client]
ENABLE_AUTO_REGISTRATION = true
ACCOUNT_LINKING = auto
INI
  gitea admin auth add-oauth --name Provider --provider openidConnect --scopes email --scopes profile \
    --key "$FORGE_CLIENT" --secret "$FORGE_SECRET" --auto-discover-url "$2/.well-known/openid-configuration"
}

install() {
  command -v micromamba >/dev/null ||
    unavailable "The forge is installed with micromamba, which is not on PATH."
  micromamba create -q -y -p "$PWD/env" -c conda-forge gitea=1.25.5
  local port
  port=$(free_port)
  configure "$PWD/seed" "$port"
  gitea migrate
  gitea admin user create --username alice --password 'correct horse 9' \
    --email alice@example.com --must-change-password=false
  gitea web &
  gitea=$!
  trap 'kill "$gitea"; wait' EXIT
  create "$port" user/repos '{"name": "garden", "auto_init": true, "readme": "Default"}'
  create "$port" repos/alice/garden/issues \
    '{"title": "Water the tomatoes", "body": "- [ ] front bed\n- [ ] back bed"}'
  kill "$gitea"
  wait
  trap - EXIT
}

serve() {
  configure "$1" "$2"
  # The repositories' hooks name the settings file by its full path.
  grep -rlIZF "$PWD/seed" "$1" | xargs -0r sed -i "s|$PWD/seed|$1|g"
  [ -z "${FORGE_PROVIDER:-}" ] || sign_in_through "$1" "$FORGE_PROVIDER"
  exec gitea web
}

main forge "$@"
