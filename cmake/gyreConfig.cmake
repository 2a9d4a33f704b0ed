# Defines the targets gyre::gyre and gyre::cli, and the functions gyre_add_module,
# gyre_add_executable and gyre_add_protos.

include(CMakeFindDependencyMacro)
find_dependency(Boost 1.81 CONFIG)

include("${CMAKE_CURRENT_LIST_DIR}/GyreCompiler.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/gyreTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GyreModule.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GyreExecutable.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GyreProtos.cmake")
