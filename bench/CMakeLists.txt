add_subdirectory(service)

# The instruments and peers. None links libgyre, so a change to Gyre cannot move the yardstick.
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing>=2.3)

add_custom_target(bench_programs DEPENDS bench_caller)

# Builds <folder>/*.cpp into bench/bin/<folder>, as part of `bench_programs` only.
function(gyre_add_bench_program folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(bench_${folder} EXCLUDE_FROM_ALL ${sources})
  target_include_directories(bench_${folder} PRIVATE .)
  target_link_libraries(bench_${folder} PRIVATE ${ARGN})
  set_target_properties(bench_${folder} PROPERTIES
    OUTPUT_NAME ${folder}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
  add_dependencies(bench_programs bench_${folder})
endfunction()

gyre_add_bench_program(load CLI11::CLI11 fmt::fmt OpenSSL::SSL)
gyre_add_bench_program(blocking Threads::Threads)
gyre_add_bench_program(sockets)
gyre_add_bench_program(floor PkgConfig::liburing)
gyre_add_bench_program(beast Boost::headers)
gyre_add_bench_program(streams PkgConfig::nghttp2)
gyre_add_bench_program(grpcpp peer_protos)
gyre_add_bench_program(asker PkgConfig::nghttp2)
# This one runs the example's own stages, which read their model through libgyre.
gyre_add_bench_program(recommender peer_protos recommend_engine hiredis)
