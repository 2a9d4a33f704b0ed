#!/usr/bin/env bash
# Links a service into one executable, removes the Gyre that it was built with, and runs it.
set -euo pipefail
source_folder=$1
build_folder=$2
# shellcheck source=tests/system/waiting.sh
source "$source_folder/tests/system/waiting.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cmake --install "$build_folder" --prefix gyre
cp -r "$source_folder/tests/system/solo" project
cmake -G Ninja -S project -B build -DCMAKE_PREFIX_PATH="$scratch/gyre"
cmake --build build
cp build/solo first
sed -i 's/"first "/"second "/' project/solo.cpp
cmake --build build
cp build/solo second
sed -i 's/<Counter, &Counter::add>/<Counter>/' project/solo.cpp
cmake --build build
mv build/solo unlisted
rm -r gyre build
[[ ! $(ldd first) =~ libgyre|libpq|libmariadb ]]

printf 'listen = "unix:%s/http"\nworkers = 2\n' "$scratch" >gyre.toml
refuses() {
  local refusal
  refusal=$("${@:2}" 2>&1) && return 1
  grep -F "$1" <<<"$refusal"
}
refuses 'this program has its own linked in' ./first run --set modules=other.so
refuses 'add SQL postgresql to gyre_add_executable' ./first run --set durable.url=postgresql:///none
refuses 'Counter::add is called but not listed' ./unlisted check

./first run 2>log &
trap 'cat log; kill $!; wait $!; rm -rf "$scratch"' EXIT
eventually answers http /count '^first 1 1$'
./first reload
answers http /count '^first 2 2$'
refuses 'is called but not listed' ./unlisted upgrade
./second upgrade
answers http /count '^second 3 3$'

answers http /crash . || true
line=$(grep -n abort project/solo.cpp | cut -d: -f1)
eventually grep -E "has crashed.*\"module\":\"solo\".*\"line\":\"[^\"]*solo.cpp:$line\"" log
eventually answers http /count '^second [14] 4$'
