# Each example is a module and a gyre.toml, built into a folder of its own.
function(gyre_add_example name)
  gyre_add_module(${name} ${name}/${name}.cpp)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  configure_file(${name}/gyre.toml ${name}/gyre.toml COPYONLY)
  add_dependencies(programs ${name})
endfunction()

gyre_add_example(hello)
gyre_add_example(carts)

gyre_add_example(stock)
gyre_add_protos(stock stock.proto IMPORT_DIRS stock)
add_dependencies(generated stock)

find_package(OpenSSL 3 REQUIRED)
gyre_add_example(notes)
target_link_libraries(notes PRIVATE OpenSSL::Crypto)
file(GLOB migrations CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} notes/migrations/*.sql)
foreach(migration IN LISTS migrations)
  configure_file(${migration} ${migration} COPYONLY)
endforeach()

# This one has a main of its own.
add_executable(patterns patterns/main.cpp)
target_link_libraries(patterns PRIVATE gyre::gyre)
set_target_properties(patterns PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/patterns)
add_dependencies(programs patterns)

add_subdirectory(chat)
add_subdirectory(recommend)
add_subdirectory(collect)
