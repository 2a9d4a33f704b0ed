# Gyre's own build and find_package(gyre) both run this. Only the fuzzers are built with clang.

if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
   AND NOT GYRE_FUZZ)
  message(FATAL_ERROR
    "Gyre needs GCC 16 or later, not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
    "Configure a new build folder with -DCMAKE_CXX_COMPILER set to such a g++.")
endif()
