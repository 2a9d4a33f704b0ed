find_package(OpenSSL 3 REQUIRED)

add_library(chat_protos STATIC)
gyre_add_protos(chat_protos push.proto)

file(GLOB sources CONFIGURE_DEPENDS service/*.cpp)
gyre_add_module(chat ${sources})
# Passwords are hashed as in the notes example.
target_include_directories(chat PRIVATE ..)
target_link_libraries(chat PRIVATE chat_protos OpenSSL::Crypto)

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} web/*)
foreach(file IN ITEMS gyre.toml ${pages})
  configure_file(${file} ${file} COPYONLY)
endforeach()
add_dependencies(programs chat)
add_dependencies(generated chat_protos)
