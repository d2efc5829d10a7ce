#!/usr/bin/env bash
# Rich-text and code editors: Quill, ProseMirror, CodeMirror and TinyMCE. After `install` their scripts are in editors/.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  npm install --silent --no-audit --no-fund --prefix . \
    codemirror@6.0.2 esbuild@0.28.2 prosemirror-schema-basic@1.2.5 prosemirror-state@1.4.4 prosemirror-view@1.46.0 quill@2.0.3 tinymce@8.11.1
  node_modules/.bin/esbuild --bundle --minify --global-name=editors --outfile=editors.js --log-level=warning <<'END'
export { default as Quill } from "quill";
export { EditorView as CodeMirror, basicSetup } from "codemirror";
export { EditorView as ProseMirror } from "prosemirror-view";
export { EditorState } from "prosemirror-state";
export { schema } from "prosemirror-schema-basic";
END
}

serve() {
  fail "There is nothing to serve. The tests put these scripts into their own pages."
}

main editors "$@"
