#!/usr/bin/env bash
# A real wiki: the system's MediaWiki with VisualEditor, on SQLite, with the pages Garden and Recipes.
# Sign in at /index.php?title=Special:UserLogin as alice (an administrator) with "correct horse 9".
# What happened is in DATA/wiki.sqlite:
#   edits: revision    pages: page    deletions: logging where log_type = 'delete'    watched: watchlist
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

use_data() {
  export MW_INSTALL_PATH=$PWD/pkg/usr/share/mediawiki MW_CONFIG_FILE=$1/LocalSettings.php
}

install() {
  need_php
  with_apt unpack mediawiki mediawiki-classes
  mkdir seed
  use_data "$PWD/seed"
  local tools=$MW_INSTALL_PATH/maintenance
  php "$tools/install.php" --dbtype sqlite --dbpath "$PWD/seed" --dbname wiki --confpath "$PWD/seed" \
    --server http://127.0.0.1 --scriptpath "" --skins Vector --extensions WikiEditor,VisualEditor \
    --pass 'correct horse 9' "Test wiki" alice >/dev/null
  # Each copy of the seed uses the databases beside it.
  sed -i "s|[\"']$PWD/seed[\"']|__DIR__|" seed/LocalSettings.php
  tail -n +2 "$here/wiki/settings.php" >>seed/LocalSettings.php
  echo 'Tomatoes grow by the wall. See [[Recipes]].' | php "$tools/edit.php" -u Alice Garden >/dev/null
  echo 'Tomato soup: tomatoes, onion, salt.' | php "$tools/edit.php" -u Alice Recipes >/dev/null
  php "$tools/runJobs.php" --quiet
}

serve() {
  use_data "$1"
  exec php -d opcache.enable_cli=1 -S "127.0.0.1:$2" -t "$MW_INSTALL_PATH"
}

main wiki "$@"
