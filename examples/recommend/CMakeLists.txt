# Two modules, so that ranking can be swapped by itself, and the tool that makes their model.
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(simdjson REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# Arithmetic is of no use unoptimised, even under the sanitizers.
add_compile_options(-O2)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

file(GLOB engine_sources CONFIGURE_DEPENDS engine/*.cpp)
add_library(recommend_engine STATIC ${engine_sources})
target_include_directories(recommend_engine PUBLIC .)
set_source_files_properties(engine/scoring.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(recommend_engine PUBLIC gyre::gyre PRIVATE hwy::hwy)

add_library(recommend_protos STATIC)
gyre_add_protos(recommend_protos recommend.proto)

file(GLOB service_sources CONFIGURE_DEPENDS service/*.cpp)
gyre_add_module(recommend ${service_sources})
target_link_libraries(recommend PRIVATE recommend_engine recommend_protos fmt::fmt)
gyre_add_module(ranking ranking.cpp)
target_link_libraries(ranking PRIVATE recommend_engine)

file(GLOB tool_sources CONFIGURE_DEPENDS tool/*.cpp)
add_executable(recommend_tool ${tool_sources})
set_target_properties(recommend_tool PROPERTIES OUTPUT_NAME recommend-tool)
set_source_files_properties(tool/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# hnswlib packs its labels without aligning them.
set_source_files_properties(tool/graph.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=alignment)
target_link_libraries(recommend_tool PRIVATE
  recommend_engine CLI11::CLI11 Eigen3::Eigen fmt::fmt simdjson::simdjson ${CSV_LIBRARY})

configure_file(gyre.toml gyre.toml COPYONLY)
add_dependencies(recommend ranking recommend_tool)
add_dependencies(programs recommend)
add_dependencies(generated recommend_protos)
