# gyre_add_executable(<name> <source>... [SQL postgresql mariadb]) links one module, Gyre and its
# commands into the program <name>. It has SQLite's driver, and those that SQL names.
function(gyre_add_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" SQL)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/GyreLibraries.cmake")
  set(archives gyre::program)
  foreach(driver IN ITEMS sqlite ${given_SQL})
    if(NOT TARGET gyre::linked_${driver})
      message(FATAL_ERROR "${name}: SQL takes postgresql or mariadb, not \"${driver}\".")
    endif()
    list(APPEND archives gyre::linked_${driver})
  endforeach()
  list(JOIN archives "," archives)

  set(name_file "${CMAKE_CURRENT_BINARY_DIR}/${name}_name.cpp")
  file(CONFIGURE OUTPUT "${name_file}"
    CONTENT "extern \"C\" const char* gyre_program_name() { return \"${name}\"; }\n")
  add_executable(${name} ${given_UNPARSED_ARGUMENTS} "${name_file}")
  # Whole and first, so that libgyre.so is not needed even if another library names gyre::gyre.
  target_link_libraries(${name} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${archives}>")
  target_link_options(${name} PRIVATE "LINKER:--as-needed,--build-id")
  gyre_keep_line_numbers(${name})
  gyre_scan_awaits(${name})
endfunction()
