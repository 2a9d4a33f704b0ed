# Reports of stalls and crashes need them, in any kind of build.
function(gyre_keep_line_numbers target)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  if(NOT " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" MATCHES " -g")
    target_compile_options(${target} BEFORE PRIVATE -g1)
  endif()
endfunction()

# Fails the build at a co_await that GCC would carry out wrongly; see docs/steps.md.
function(gyre_scan_awaits target)
  add_custom_command(TARGET ${target} PRE_LINK
    COMMAND gyre::cli scan-awaits "$<TARGET_PROPERTY:${target},SOURCES>"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# gyre_add_module(<name> <source>...) builds <name>.so, which `gyre run` loads.
function(gyre_add_module name)
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module.map")
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE gyre::gyre)
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}" "LINKER:--build-id")
  gyre_keep_line_numbers(${name})
  gyre_scan_awaits(${name})
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS "${exports}")
endfunction()
