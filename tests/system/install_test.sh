#!/usr/bin/env bash
# Installs Gyre, and builds the tutorial's project against the installed copy, after moving it.
# Then it does the same with a project from `gyre new`.
set -euo pipefail
source_folder=$1
build_folder=$2
# shellcheck source=tests/system/waiting.sh
source "$source_folder/tests/system/waiting.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$build_folder" --prefix "$scratch/first"
mv "$scratch/first" "$scratch/gyre"
carts=(-S "$source_folder/examples/carts")
configure=(cmake -G Ninja -DCMAKE_PREFIX_PATH="$scratch/gyre")

"${configure[@]}" "${carts[@]}" -B "$scratch/carts"
cmake --build "$scratch/carts"
"$scratch/gyre/bin/gyre" check "$scratch/carts/gyre.toml" | grep -F 'POST /carts/{user}'
exported=$(nm --dynamic --defined-only --just-symbols "$scratch/carts/carts.so")
[[ $exported == gyre_module ]]

cp -r "$source_folder/examples/carts" "$scratch/skipping"
echo 'gyre::Step<bool> f(bool b) { co_return b || co_await f(true); }' >>"$scratch/skipping/carts.cpp"
"${configure[@]}" -S "$scratch/skipping" -B "$scratch/skipping/build"
refusal=$(cmake --build "$scratch/skipping/build") && exit 1
grep -E 'carts.cpp:[0-9]+: error: move the' <<<"$refusal"

# A module with a .proto, which is generated again when that changes, and only then.
cp -r "$source_folder/examples/stock" "$scratch/stock"
"${configure[@]}" -S "$scratch/stock" -B "$scratch/stock/build"
cmake --build "$scratch/stock/build"
sed -i 's/^package shop;/package shop.v2;/' "$scratch/stock/stock.proto"
sed -i 's/shop::/shop::v2::/g' "$scratch/stock/stock.cpp"
cmake --build "$scratch/stock/build"
cmake --build "$scratch/stock/build" | grep -F 'no work to do'
"$scratch/gyre/bin/gyre" check "$scratch/stock/build/gyre.toml" | grep -F '/shop.v2.Stock/Count'

# A new project passes its own test, and `gyre dev` serves an edit, but not a mistake.
cd "$scratch"
gyre/bin/gyre new guests
cd guests
../gyre/bin/gyre dev --set listen="unix:$scratch/http" --set admin.listen="unix:$scratch/admin" \
  2>"$scratch/log" &
trap 'kill $!; wait $!; cat "$scratch/log"; rm -rf "$scratch"' EXIT

greets() {
  answers "$scratch/http" /hello/Ann "$1"
}

eventually greets 'Hello, Ann'
grep -F 'admin.listen' gyre.toml
ctest --test-dir build --no-tests=error --output-on-failure
sed -i 's/"Hello, "/mistake/' guests.cpp
eventually grep "mistake.* was not declared" "$scratch/log"
greets '"Hello, Ann","visits":2'
sed -i 's/mistake/"Welcome, "/' guests.cpp
eventually greets '"Welcome, Ann","visits":([3-9]|[0-9]{2})'

if command -v g++-12; then
  refusal=$("${configure[@]}" "${carts[@]}" -B "$scratch/old" -DCMAKE_CXX_COMPILER=g++-12 2>&1) &&
    exit 1
  grep -F 'needs GCC 16' <<<"$refusal"
fi
