# Flags for everything in this tree. Only one reaches a user's own targets.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Files that are compiled together share their templates, which more than halves the time. So two
# files of a target must not give one name to different things, even in anonymous namespaces.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -g1")

add_compile_options(
  -Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wshadow=compatible-local> -Wconversion -Wno-sign-conversion -Wimplicit-fallthrough
  -Wno-missing-field-initializers)
# With C++23's longer-lived temporaries, GCC 16 destroys those of `for (... : co_await ...)` twice.
# Every target that links Gyre gets this.
set(GYRE_COROUTINE_OPTIONS $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-range-for-ext-temps>)
add_compile_options(${GYRE_COROUTINE_OPTIONS})
# It takes each file of a unity build for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(GYRE_DEVELOP)
  add_compile_options(-Werror)
endif()

if(GYRE_SANITIZE)
  # The vptr check needs a free descriptor, so it misfires in tests that use them all up.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  # These halve the code. An undefined operation then shows as SIGILL, at its line. The warning is
  # one that GCC gives wrongly under the sanitizers.
  add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-fsanitize-trap=undefined;-Wno-maybe-uninitialized>"
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
