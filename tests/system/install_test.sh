#!/usr/bin/env bash
# Installs Gyre, and builds the tutorial's project against the installed copy, after moving it.
set -euo pipefail
source_folder=$1
build_folder=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$build_folder" --prefix "$scratch/first"
mv "$scratch/first" "$scratch/gyre"
configure=(cmake -G Ninja -S "$source_folder/examples/carts" -DCMAKE_PREFIX_PATH="$scratch/gyre")

"${configure[@]}" -B "$scratch/carts" -DCMAKE_CXX_COMPILER=clang++-19
cmake --build "$scratch/carts"
"$scratch/gyre/bin/gyre" check "$scratch/carts/gyre.toml" | grep -F 'POST /carts/{user}'
exported=$(llvm-nm-19 --dynamic --defined-only --just-symbol-name "$scratch/carts/carts.so")
[[ $exported == gyre_module ]]

if command -v g++-12; then
  refusal=$("${configure[@]}" -B "$scratch/old" -DCMAKE_CXX_COMPILER=g++-12 2>&1) && exit 1
  grep -F 'co_await' <<<"$refusal"
fi
