# `cpack` makes a .deb and a tarball of what `cmake --install` lays out.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME gyre-${PROJECT_VERSION}-debian12-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Gyre project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "C++ framework for event-driven network services")
set(CPACK_PACKAGE_DESCRIPTION
  "The gyre command, its library and headers, and the CMake package that builds modules.")
set(CPACK_THREADS 0)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib ${gcc_runtime_folder})
# What modules with a .proto load.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libprotobuf-lite32)
# With GCC and CMake, these build a module or an executable.
# A machine that only serves can do without these.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS
  ninja-build libc6-dev pkg-config curl libboost1.81-dev
  libprotobuf-dev protobuf-compiler
  liburing-dev libsimdjson-dev libfmt-dev libtomlplusplus-dev libhwy-dev libxxhash-dev libssl-dev
  libc-ares-dev zlib1g-dev libzstd-dev libnghttp2-dev libsqlite3-dev libpq-dev libmariadb-dev)
include(CPack)
