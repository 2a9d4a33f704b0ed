find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gyre_add_module(collect ${sources})
target_link_libraries(collect PRIVATE fmt::fmt simdjson::simdjson PkgConfig::xxhash)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} gyre.toml public/*)
foreach(file IN LISTS files)
  configure_file(${file} ${file} COPYONLY)
endforeach()
add_dependencies(programs collect)
