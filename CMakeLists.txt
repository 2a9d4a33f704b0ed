cmake_minimum_required(VERSION 4.4)
project(gyre VERSION 0.1.0 LANGUAGES CXX)

option(GYRE_SANITIZE "Build under ASan and UBSan" OFF)
option(GYRE_FUZZ "Allow clang, which libFuzzer needs" OFF)
option(GYRE_DEVELOP "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/GyreCompiler.cmake)
include(cmake/GyreModule.cmake)
include(cmake/GyreExecutable.cmake)
include(cmake/GyreProtos.cmake)
include(cmake/BuildFlags.cmake)
include(cmake/Precompiled.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)

if(GYRE_DEVELOP)
  # Everything but the tests and the benchmark's own tools.
  add_custom_target(programs DEPENDS gyre_cli gyre_program gyre_protoc_plugin)
  # What has to be built before the linter can read the sources.
  add_custom_target(generated)
  include(cmake/GrpcPeer.cmake)
  add_subdirectory(examples)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(fuzz)
  include(cmake/Package.cmake)
endif()
