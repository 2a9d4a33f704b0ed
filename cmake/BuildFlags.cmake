# Flags for everything in this tree. None of them reaches a user's own targets.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -gline-tables-only")

add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wimplicit-fallthrough
  -Wno-missing-field-initializers)
if(GYRE_DEVELOP)
  add_compile_options(-Werror)
endif()
add_link_options(-fuse-ld=lld)

if(GYRE_SANITIZE)
  # The vptr check needs a free descriptor, so it misfires in tests that use them all up.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
