#!/usr/bin/env bash
# toolchain.sh FOLDER puts GCC 16, CMake 4.4 and Node.js 26 in FOLDER/bin, for Debian 12 on x86-64.
# It takes them from conda-forge, with micromamba.
set -euo pipefail
folder=$(realpath --canonicalize-missing "${1:?name a folder}")
mkdir -p "$folder/bin"

# Each is apart, so that the compiler's folder has no library that Debian has too.
for package in gxx_impl_linux-64=16 cmake=4.4 nodejs=26; do
  micromamba create --yes --quiet --prefix "$folder/${package%=*}" --channel conda-forge "$package"
done
ln -sf "$folder"/cmake/bin/{cmake,cpack,ctest} "$folder"/nodejs/bin/{node,npm} "$folder/bin"

# It has to use Debian's headers and libraries, not those that it comes with.
debian="--sysroot=/ -idirafter /usr/include/x86_64-linux-gnu -B/usr/lib/x86_64-linux-gnu"
debian+=" -Wl,-rpath-link,/usr/lib/x86_64-linux-gnu"
printf '#!/bin/sh\nexec "%s" %s "$@"\n' \
  "$folder/gxx_impl_linux-64/bin/x86_64-conda-linux-gnu-g++" "$debian" >"$folder/bin/g++"
chmod +x "$folder/bin/g++"
ln -sf g++ "$folder/bin/c++"
