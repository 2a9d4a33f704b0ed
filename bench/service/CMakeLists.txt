gyre_add_module(service service.cpp)
gyre_add_module(service-next service.cpp)
gyre_add_module(web web.cpp)
target_compile_definitions(service PRIVATE SERVICE_VERSION=1)
target_compile_definitions(service-next PRIVATE SERVICE_VERSION=2)
set_target_properties(service service-next web PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
configure_file(gyre.toml ${PROJECT_BINARY_DIR}/bench/gyre.toml COPYONLY)
add_dependencies(programs service service-next web)
