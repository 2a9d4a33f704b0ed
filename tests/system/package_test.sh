#!/usr/bin/env bash
# Outside the checkout, builds and serves a project from `gyre new` in each way that Gyre can be had.
# `./dev package --check` runs it. FetchContent takes what has been committed, and compiles it all.
set -euo pipefail
source_folder=$1
packages=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# serves PROJECT OPTION... runs the project's own test, which starts it and checks its answers.
serves() {
  cmake -G Ninja -S "$1" -B "$1/build" "${@:2}"
  cmake --build "$1/build"
  ctest --test-dir "$1/build" --no-tests=error --output-on-failure
}

dpkg-deb --extract "$packages"/*.deb deb
deb/usr/bin/gyre new from_deb
serves from_deb -DCMAKE_PREFIX_PATH="$scratch/deb/usr"

mkdir tarball
tar --extract --file "$packages"/*.tar.gz --directory tarball --strip-components 1
tarball/bin/gyre new from_tarball
serves from_tarball -DCMAKE_PREFIX_PATH="$scratch/tarball"

tarball/bin/gyre new fetching
rm -r deb tarball
cat >lines <<END
include(FetchContent)
FetchContent_Declare(gyre GIT_REPOSITORY "file://$source_folder"
  GIT_TAG $(git -C "$source_folder" rev-parse HEAD) OVERRIDE_FIND_PACKAGE)
END
sed -i '/^project(/r lines' fetching/CMakeLists.txt
serves fetching
echo "Each of the three serves."
