# Refuses compilers that miscompile Steps. Gyre's own build and find_package(gyre) both run this.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  message(FATAL_ERROR
    "Gyre cannot be built with g++ ${CMAKE_CXX_COMPILER_VERSION}: it destroys temporaries twice "
    "inside co_await expressions, and overflows the stack on symmetric transfer below -O2. "
    "Configure a new build folder with -DCMAKE_CXX_COMPILER=clang++-19.")
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR
    "Gyre needs clang 19 or later, not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
    "Configure a new build folder with -DCMAKE_CXX_COMPILER=clang++-19.")
endif()
