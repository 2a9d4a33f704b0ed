# gyre_add_module(<name> <source>...) builds <name>.so, which `gyre run` loads.
function(gyre_add_module name)
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module.map")
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE gyre::gyre)
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}" "LINKER:--build-id")
  # Reports of stalls and crashes need line numbers, in any kind of build.
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  if(NOT " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" MATCHES " -g")
    target_compile_options(${name} BEFORE PRIVATE -gline-tables-only)
  endif()
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS "${exports}")
endfunction()
