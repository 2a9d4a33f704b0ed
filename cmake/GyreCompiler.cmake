# Refuses compilers that Gyre does not support. Gyre's own build and find_package(gyre) both run this.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR
    "Gyre cannot be built with g++ ${CMAKE_CXX_COMPILER_VERSION}: it reads the names of types and "
    "fields, which are stored, as clang spells them. g++ 12 also destroys temporaries twice inside "
    "co_await expressions. Configure a new build folder with -DCMAKE_CXX_COMPILER=clang++-19.")
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR
    "Gyre needs clang 19 or later, not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
    "Configure a new build folder with -DCMAKE_CXX_COMPILER=clang++-19.")
endif()
