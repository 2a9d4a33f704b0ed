# Each folder is a target that uses only the ones above it. Together they are libgyre.so.

find_package(Boost 1.81 REQUIRED CONFIG)
include(${PROJECT_SOURCE_DIR}/cmake/GyreLibraries.cmake)

add_library(gyre SHARED)
# The same code with the commands, for gyre_add_executable.
add_library(gyre_program STATIC cli/main/linked.cpp)
add_library(gyre::gyre ALIAS gyre)
add_library(gyre::program ALIAS gyre_program)
set_target_properties(gyre_program PROPERTIES EXPORT_NAME program)
target_include_directories(gyre_program PRIVATE .)
foreach(library gyre gyre_program)
  target_compile_features(${library} PUBLIC cxx_std_23)
  target_compile_options(${library} INTERFACE ${GYRE_COROUTINE_OPTIONS})
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PUBLIC Boost::headers)
endforeach()

# Calls inside the library are direct, and a release build inlines them across folders.
set(folder_options -fno-semantic-interposition -fno-plt)
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  list(APPEND folder_options -flto=auto)
endif()
target_link_options(gyre PRIVATE LINKER:-Bsymbolic-functions)

gyre_precompile(gyre_headers)
target_compile_options(gyre_headers PRIVATE ${folder_options})

function(gyre_add_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(gyre_${folder} OBJECT ${sources})
  target_include_directories(gyre_${folder} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_options(gyre_${folder} PRIVATE ${folder_options})
  target_precompile_headers(gyre_${folder} REUSE_FROM gyre_headers)
  target_link_libraries(gyre_${folder} PRIVATE Boost::headers fmt::fmt ${ARGN})
  set(objects ${objects} $<TARGET_OBJECTS:gyre_${folder}> PARENT_SCOPE)
  foreach(library gyre gyre_program)
    target_link_libraries(${library} PRIVATE fmt::fmt ${ARGN})
  endforeach()
endfunction()

gyre_add_folder(core PkgConfig::liburing Threads::Threads)
gyre_add_folder(reflect OpenSSL::Crypto simdjson::simdjson tomlplusplus::tomlplusplus)
gyre_add_folder(observe Threads::Threads)
gyre_add_folder(net OpenSSL::SSL ZLIB::ZLIB PkgConfig::cares PkgConfig::xxhash PkgConfig::zstd)
gyre_add_folder(app PkgConfig::xxhash ${CMAKE_DL_LIBS})
gyre_add_folder(http PkgConfig::nghttp2 ZLIB::ZLIB hwy::hwy OpenSSL::SSL simdjson::simdjson)
gyre_add_folder(grpc PkgConfig::nghttp2 ${CMAKE_DL_LIBS})
gyre_add_folder(redis)
gyre_add_folder(sql ${CMAKE_DL_LIBS})
gyre_add_folder(nats)
gyre_add_folder(node)
gyre_add_folder(cluster PkgConfig::xxhash)
gyre_add_folder(admin OpenSSL::Crypto)
gyre_add_folder(testing)
# Highway has it include itself.
set_source_files_properties(http/head_parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The work across files is done once, into one object that both libraries take. GCC 16 crashes if
# it is asked to do that in parts.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set(whole ${CMAKE_CURRENT_BINARY_DIR}/gyre.o)
  add_executable(gyre_whole ${objects})
  set_target_properties(gyre_whole PROPERTIES
    OUTPUT_NAME gyre.o RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} LINKER_LANGUAGE CXX)
  target_link_options(gyre_whole PRIVATE
    -r -flinker-output=nolto-rel -flto-partition=one -fPIC ${folder_options})
  set_source_files_properties(${whole} PROPERTIES GENERATED ON)
  add_dependencies(gyre gyre_whole)
  add_dependencies(gyre_program gyre_whole)
  # Not as a source, for which every file that uses Gyre would wait.
  target_link_libraries(gyre PRIVATE $<BUILD_INTERFACE:${whole}>)
  target_sources(gyre_program PRIVATE ${whole})
else()
  target_sources(gyre PRIVATE ${objects})
  target_sources(gyre_program PRIVATE ${objects})
endif()

foreach(type html css js)
  file(READ admin/console/console.${type} console_${type})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS admin/console/console.${type})
endforeach()
configure_file(admin/console_files.hpp.in admin/console_files.hpp @ONLY)
target_include_directories(gyre_admin SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
set(abi_script ${CMAKE_CURRENT_BINARY_DIR}/abi.map)
add_custom_command(
  OUTPUT ${abi_script}
  COMMAND ${CMAKE_COMMAND} -DHEADERS=${PROJECT_SOURCE_DIR}/include -DOUTPUT=${abi_script}
          -P ${PROJECT_SOURCE_DIR}/cmake/WriteAbi.cmake
  DEPENDS ${public_headers} ${PROJECT_SOURCE_DIR}/cmake/WriteAbi.cmake)
target_sources(gyre PRIVATE ${abi_script})
target_link_options(gyre PRIVATE LINKER:--version-script=${abi_script})
set_target_properties(gyre PROPERTIES
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${abi_script}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(CLI11 REQUIRED)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(gyre_commands OBJECT ${cli_sources})
foreach(name CMakeLists.txt gyre.toml module.cpp test.sh gitignore)
  file(READ cli/project/${name}.in project_${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/project/${name}.in)
endforeach()
configure_file(cli/project_files.hpp.in cli/project_files.hpp @ONLY)
target_include_directories(gyre_commands PRIVATE
  . ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gyre_commands PRIVATE Boost::headers CLI11::CLI11 fmt::fmt)
target_compile_definitions(gyre_commands PRIVATE GYRE_VERSION="${PROJECT_VERSION}")
# CLI11 takes far longer to optimise than it ever runs.
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(gyre_cli cli/main/gyre.cpp)
add_executable(gyre::cli ALIAS gyre_cli)
target_include_directories(gyre_cli PRIVATE .)
target_link_libraries(gyre_cli PRIVATE gyre)
foreach(program gyre_cli gyre_program)
  target_sources(${program} PRIVATE $<TARGET_OBJECTS:gyre_commands>)
  target_link_libraries(${program} PRIVATE fmt::fmt stdc++exp -Wl,--wrap=dl_iterate_phdr)
endforeach()
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(installed_libraries $ORIGIN/${bin_to_lib} $ORIGIN/${bin_to_lib}/gyre)
set_target_properties(gyre_cli PROPERTIES
  OUTPUT_NAME gyre
  EXPORT_NAME cli
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH "${installed_libraries}")

# libgyre.so loads a driver from its own folder, when a URL first names it. An executable links the
# archive instead.
function(gyre_add_driver name client)
  file(GLOB sources CONFIGURE_DEPENDS sql/drivers/${name}*.cpp)
  set(archive gyre_linked_${name})
  add_library(${archive} STATIC ${sources})
  add_library(gyre::linked_${name} ALIAS ${archive})
  set_target_properties(${archive} PROPERTIES EXPORT_NAME linked_${name})
  target_include_directories(${archive} PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${archive} PRIVATE Boost::headers fmt::fmt ${client})

  add_library(gyre_${name} MODULE $<TARGET_OBJECTS:${archive}>)
  target_link_libraries(gyre_${name} PRIVATE gyre fmt::fmt ${client})
  set_target_properties(gyre_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_dependencies(gyre_cli gyre_${name})
  install(TARGETS gyre_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(TARGETS ${archive} EXPORT gyre)
endfunction()

gyre_add_driver(sqlite SQLite3::SQLite3)
gyre_add_driver(postgresql PkgConfig::libpq)
gyre_add_driver(mariadb PkgConfig::libmariadb)

# Reflection tells of gRPC's own two services as well. Only modules link protobuf.
find_package(Protobuf 3.21 REQUIRED)
find_path(GYRE_GRPC_PROTOS grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
set(schema_file ${CMAKE_CURRENT_BINARY_DIR}/standard_schema.bin)
execute_process(
  COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I${GYRE_GRPC_PROTOS} --descriptor_set_out=${schema_file}
          grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto
          grpc/reflection/v1alpha/reflection.proto
  COMMAND_ERROR_IS_FATAL ANY)
file(READ ${schema_file} standard_schema HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" standard_schema "${standard_schema}")
configure_file(grpc/standard_schema.hpp.in grpc/standard_schema.hpp @ONLY)
target_include_directories(gyre_grpc SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB plugin_sources CONFIGURE_DEPENDS grpc/plugin/*.cpp)
add_executable(gyre_protoc_plugin ${plugin_sources})
add_executable(gyre::protoc_plugin ALIAS gyre_protoc_plugin)
target_include_directories(gyre_protoc_plugin PRIVATE .)
target_compile_options(gyre_protoc_plugin PRIVATE -O0 -fno-sanitize=all)
target_link_options(gyre_protoc_plugin PRIVATE -fno-sanitize=all)
target_link_libraries(gyre_protoc_plugin PRIVATE protobuf::libprotoc protobuf::libprotobuf fmt::fmt)
set_target_properties(gyre_protoc_plugin PROPERTIES
  OUTPUT_NAME protoc-gen-gyre
  EXPORT_NAME protoc_plugin
  INSTALL_RPATH "${installed_libraries}"
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
