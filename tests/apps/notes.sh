#!/usr/bin/env bash
# A real single-page app with a JSON API: TiddlyWiki's server, with the notes Garden and Recipes. It has no sign-in.
# What happened is in DATA/tiddlers, a file for each note.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  npm install --silent --ignore-scripts --prefix . tiddlywiki@5.4.1
  node_modules/.bin/tiddlywiki seed --init server >/dev/null
  mkdir seed/tiddlers
  printf 'title: Garden\n\nTomatoes grow by the wall. See [[Recipes]].' >seed/tiddlers/Garden.tid
  printf 'title: Recipes\n\nTomato soup: tomatoes, onion, salt.' >seed/tiddlers/Recipes.tid
}

serve() {
  exec node_modules/.bin/tiddlywiki "$1" --listen host=127.0.0.1 "port=$2"
}

main notes "$@"
