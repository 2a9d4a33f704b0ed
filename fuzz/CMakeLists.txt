# Each <name>.cpp is the target fuzz_<name>. Only the preset `fuzz` builds them to any purpose, but
# they exist in every preset, so that the linter finds their compile commands.
find_package(fmt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fuzz_${name} PRIVATE gyre::gyre fmt::fmt)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

# The examples' own parsers.
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
function(add_example_sources fuzzer folder)
  list(TRANSFORM ARGN REPLACE ".+" ${PROJECT_SOURCE_DIR}/examples/${folder}/\\0.cpp)
  target_sources(fuzz_${fuzzer} PRIVATE ${ARGN})
  target_include_directories(fuzz_${fuzzer} PRIVATE ${PROJECT_SOURCE_DIR}/examples/${folder})
  target_link_libraries(fuzz_${fuzzer} PRIVATE simdjson::simdjson PkgConfig::xxhash csv)
endfunction()
add_example_sources(collect_events collect access_log event json_events lines)
add_example_sources(model_files recommend tool/npy tool/records tool/splitter)
