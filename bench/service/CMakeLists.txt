add_library(service_rpc STATIC rpc.cpp)
gyre_add_protos(service_rpc echo.proto grpc/testing/test.proto IMPORT_DIRS ${GYRE_GRPC_PROTOS})
target_include_directories(service_rpc INTERFACE .)
add_dependencies(generated service_rpc)

gyre_add_module(service service.cpp)
gyre_add_module(service-next service.cpp)
gyre_add_module(web web.cpp)
gyre_add_module(wide wide.cpp)
gyre_add_module(across across.cpp)
target_compile_definitions(service PRIVATE SERVICE_VERSION=1)
target_compile_definitions(service-next PRIVATE SERVICE_VERSION=2)
target_link_libraries(service PRIVATE service_rpc)
target_link_libraries(service-next PRIVATE service_rpc)
set_target_properties(service service-next web wide across PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
configure_file(gyre.toml ${PROJECT_BINARY_DIR}/bench/gyre.toml COPYONLY)
add_dependencies(programs service service-next web wide across)

add_executable(bench_caller EXCLUDE_FROM_ALL caller.cpp)
target_include_directories(bench_caller PRIVATE ..)
target_link_libraries(bench_caller PRIVATE service_rpc)
set_target_properties(bench_caller PROPERTIES
  OUTPUT_NAME caller
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
