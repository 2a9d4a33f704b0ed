# Defines the targets gyre::gyre and gyre::cli, and gyre_add_module and gyre_add_protos.

include(CMakeFindDependencyMacro)
find_dependency(Boost 1.81 CONFIG)

include("${CMAKE_CURRENT_LIST_DIR}/GyreCompiler.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/gyreTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GyreModule.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GyreProtos.cmake")
