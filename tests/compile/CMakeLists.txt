add_library(misuse OBJECT misuse.cpp)
target_link_libraries(misuse PRIVATE gyre::gyre)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS misuse.cpp)
file(STRINGS misuse.cpp mistakes REGEX "MISTAKE == ")
foreach(mistake IN LISTS mistakes)
  string(REGEX MATCH "== ([0-9]+) +// (.*)" unused "${mistake}")
  add_test(NAME compile.mistake_${CMAKE_MATCH_1}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++23 -fsyntax-only -Werror -fmax-errors=1
            -DMISTAKE=${CMAKE_MATCH_1} -I${PROJECT_SOURCE_DIR}/include
            ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
  set_tests_properties(compile.mistake_${CMAKE_MATCH_1} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: [^\n]*${CMAKE_MATCH_2}")
endforeach()
