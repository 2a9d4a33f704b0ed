# Each folder is a target that uses only the ones above it. Together they are libgyre.so.

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares>=1.18)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.52)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing>=2.3)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(libmariadb REQUIRED IMPORTED_TARGET libmariadb)

add_library(gyre SHARED)
add_library(gyre::gyre ALIAS gyre)
target_compile_features(gyre PUBLIC cxx_std_23)
target_include_directories(gyre PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(gyre PUBLIC Boost::headers)

# Calls inside the library are direct, and a release build inlines them across folders.
set(optimise_across_files $<$<CONFIG:Release>:-flto=thin>)
target_link_options(gyre PRIVATE ${optimise_across_files} LINKER:-Bsymbolic-functions)

set(folder_options ${optimise_across_files} -fno-semantic-interposition -fno-plt)
gyre_precompile(gyre_headers)
target_compile_options(gyre_headers PRIVATE ${folder_options})

function(gyre_add_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(gyre_${folder} OBJECT ${sources})
  target_include_directories(gyre_${folder} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_options(gyre_${folder} PRIVATE ${folder_options})
  target_precompile_headers(gyre_${folder} REUSE_FROM gyre_headers)
  target_link_libraries(gyre_${folder} PRIVATE Boost::headers fmt::fmt ${ARGN})
  target_link_libraries(gyre PRIVATE $<BUILD_INTERFACE:gyre_${folder}>)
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
  LINK_DEPENDS ${abi_script}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(CLI11 REQUIRED)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(gyre_cli ${cli_sources})
add_executable(gyre::cli ALIAS gyre_cli)
foreach(name CMakeLists.txt gyre.toml module.cpp test.sh gitignore)
  file(READ cli/project/${name}.in project_${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/project/${name}.in)
endforeach()
configure_file(cli/project_files.hpp.in cli/project_files.hpp @ONLY)
target_include_directories(gyre_cli PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(gyre_cli PRIVATE
  GYRE_VERSION="${PROJECT_VERSION}" GYRE_COMPILER="${CMAKE_CXX_COMPILER}")
# libbacktrace comes with GCC, whose other headers must not hide clang's.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libbacktrace.a
  OUTPUT_VARIABLE backtrace_library OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(REPLACE_FILENAME backtrace_library include OUTPUT_VARIABLE backtrace_headers)
set_source_files_properties(cli/symbolise.cpp PROPERTIES COMPILE_OPTIONS -idirafter${backtrace_headers})
target_link_libraries(gyre_cli PRIVATE gyre CLI11::CLI11 fmt::fmt ${backtrace_library})
target_link_options(gyre_cli PRIVATE LINKER:--wrap=dl_iterate_phdr)
# CLI11 takes far longer to optimise than it ever runs.
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(gyre_cli PROPERTIES
  OUTPUT_NAME gyre
  EXPORT_NAME cli
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

# libgyre.so loads a driver from its own folder, when a URL first names it.
function(gyre_add_driver name client)
  file(GLOB sources CONFIGURE_DEPENDS sql/drivers/${name}*.cpp)
  add_library(gyre_${name} MODULE ${sources})
  target_include_directories(gyre_${name} PRIVATE .)
  target_link_libraries(gyre_${name} PRIVATE gyre fmt::fmt ${client})
  set_target_properties(gyre_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_dependencies(gyre_cli gyre_${name})
  install(TARGETS gyre_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

gyre_add_driver(sqlite SQLite::SQLite3)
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
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
