#!/usr/bin/env bash
# A real notebook server: JupyterLab, which works through WebSockets and background writes.
# Sign in at /login with "correct horse 9". Cells and terminals run as the calling user.
# What happened is in DATA/files (a delete is final); a cell that writes a file there proves that it ran.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  python_packages jupyterlab==4.6.6 jupyter-server==2.21.1 ipykernel==7.4.0
  venv/bin/jupyter-labextension disable @jupyterlab/apputils-extension:announcements
  mkdir -p seed/files seed/config seed/home
  printf 'month,total\njan,120\nfeb,95\n' >seed/files/sales.csv
  printf '# Notes\nBuy tea.\n' >seed/files/notes.md
}

serve() {
  export HOME=$1/home JUPYTER_CONFIG_DIR=$1/config PATH=$PWD/venv/bin:$PATH
  exec jupyter-lab --config "$here/notebook/settings.py" --port "$2" --ServerApp.root_dir="$1/files"
}

main notebook "$@"
