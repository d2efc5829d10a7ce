#!/usr/bin/env bash
# A real model server: llama.cpp with SmolLM2-135M, at /v1/chat/completions and /v1/messages. It needs no key.
# The model is far too small for a task: it calls a tool only after example exchanges in the history.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/../app.sh"

install() {
  command -v micromamba >/dev/null || unavailable "llama.cpp comes from conda-forge. Install micromamba."
  micromamba create -q -y -p "$PWD/llama" -c conda-forge 'llama.cpp=9222=cpu*'
  python_packages gguf==0.19.0 huggingface_hub==2.9.0 ml_dtypes==0.7.0 safetensors==0.8.0
  venv/bin/hf download --quiet --local-dir checkpoint HuggingFaceTB/SmolLM2-135M-Instruct \
    config.json model.safetensors tokenizer.json tokenizer_config.json ||
    unavailable "The model cannot be downloaded from Hugging Face."
  venv/bin/python "$here/model/to_gguf.py" checkpoint f16.gguf
  llama/bin/llama-quantize f16.gguf model.gguf Q8_0 1 >quantize.log 2>&1 || fail "$(tail quantize.log)"
  rm -r checkpoint f16.gguf venv
  mkdir seed
}

serve() {
  exec llama/bin/llama-server --model model.gguf --host 127.0.0.1 --port "$2" \
    --threads 1 --parallel 1 --ctx-size 8192 --temp 0 --jinja --chat-template-file "$here/model/tools.jinja"
}

main model "$@"
