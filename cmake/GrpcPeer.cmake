# The library peer_protos: the benchmark's services as grpc++ generates them, for the programs that
# Gyre is tested and measured against. grpc++ is named, not found, so that only they need it.

set(folder ${PROJECT_BINARY_DIR}/peer_protos)
set(stems echo recommend  grpc/testing/empty grpc/testing/messages grpc/testing/test)
list(TRANSFORM stems APPEND .proto OUTPUT_VARIABLE protos)
list(TRANSFORM stems REPLACE "(.+)" "${folder}/\\1.pb.cc" OUTPUT_VARIABLE sources)
list(APPEND sources ${folder}/echo.grpc.pb.cc ${folder}/recommend.grpc.pb.cc
   ${folder}/grpc/testing/test.grpc.pb.cc)
file(MAKE_DIRECTORY ${folder})
find_package(Protobuf 3.21 REQUIRED)
add_custom_command(
  OUTPUT ${sources}
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/bench/service -I${GYRE_GRPC_PROTOS}
          -I${PROJECT_SOURCE_DIR}/examples/recommend
          --plugin=protoc-gen-grpc=/usr/bin/grpc_cpp_plugin --cpp_out=${folder} --grpc_out=${folder}
          ${protos}
  DEPENDS ${PROJECT_SOURCE_DIR}/bench/service/echo.proto
          ${PROJECT_SOURCE_DIR}/examples/recommend/recommend.proto)

add_library(peer_protos STATIC EXCLUDE_FROM_ALL ${sources})
set_target_properties(peer_protos PROPERTIES UNITY_BUILD OFF)
target_include_directories(peer_protos SYSTEM PUBLIC ${folder})
# Its headers must be compiled as its libraries were, and include one that C++20 has dropped.
target_compile_options(peer_protos PRIVATE -w PUBLIC -fno-sanitize=all -DNDEBUG -Wno-cpp)
target_link_options(peer_protos PUBLIC -fno-sanitize=all)
target_link_libraries(peer_protos PUBLIC grpc++ grpc gpr absl_synchronization protobuf::libprotobuf)
add_dependencies(generated peer_protos)
