# gyre_add_protos(<target> <file.proto>... [IMPORT_DIRS <folder>...]) compiles the files, and the
# messages that they import, into the target. Its sources can then include <file>.gyre.hpp.
#
# A file is named as an import would name it: from this source folder, or one of IMPORT_DIRS.

function(gyre_add_protos target)
  cmake_parse_arguments(PARSE_ARGV 1 protos "" "" IMPORT_DIRS)
  find_package(Protobuf 3.21 REQUIRED)
  string(MAKE_C_IDENTIFIER "${target}_protos" name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  get_target_property(sources ${target} SOURCES)
  if("${folder}/${name}.cpp" IN_LIST sources)
    message(FATAL_ERROR "List all the .proto files of ${target} in one call of gyre_add_protos.")
  endif()

  # protoc lists what a file depends on only if it is given one, so this one imports them all.
  set(imports "")
  set(headers "")
  foreach(file IN LISTS protos_UNPARSED_ARGUMENTS)
    string(APPEND imports "import public \"${file}\";\n")
    string(REGEX REPLACE "\\.proto$" "" stem "${folder}/${file}")
    list(APPEND headers "${stem}.gyre.hpp" "${stem}.pb.h")
  endforeach()
  file(CONFIGURE OUTPUT "${folder}/${name}.proto"
    CONTENT "syntax = \"proto3\";\noption optimize_for = LITE_RUNTIME;\n${imports}")

  set(search "")
  foreach(each IN ITEMS "${folder}" ${protos_IMPORT_DIRS} . ${Protobuf_INCLUDE_DIRS})
    cmake_path(ABSOLUTE_PATH each NORMALIZE)
    list(APPEND search "--proto_path=${each}")
  endforeach()
  add_custom_command(
    OUTPUT "${folder}/${name}.cpp" ${headers}
    COMMAND protobuf::protoc ${search} "--plugin=protoc-gen-gyre=$<TARGET_FILE:gyre::protoc_plugin>"
            "--gyre_out=${folder}" "--dependency_out=${folder}/${name}.d" "${name}.proto"
    # That list is headed by the imports' headers too, which the build does not know of.
    COMMAND sed -i -z "s|^[^:]*:|${name}/${name}.cpp:|" "${folder}/${name}.d"
    DEPENDS gyre::protoc_plugin "${folder}/${name}.proto"
    DEPFILE "${folder}/${name}.d"
    COMMENT "Generating the messages and services of ${target}"
    VERBATIM)

  target_sources(${target} PRIVATE "${folder}/${name}.cpp")
  set_source_files_properties("${folder}/${name}.cpp" PROPERTIES
    COMPILE_OPTIONS "-w;-fvisibility=hidden" SKIP_PRECOMPILE_HEADERS ON
    SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(${target} SYSTEM PUBLIC "${folder}")
  target_link_libraries(${target} PUBLIC gyre::gyre protobuf::libprotobuf-lite)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
