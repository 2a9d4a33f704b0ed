# gyre_precompile(<name> <header>...) makes a target of other people's headers, precompiled, for
# targets with the same flags to reuse. Parsing those is most of the time that a small file takes.
function(gyre_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <charconv> <chrono> <coroutine> <cstring> <deque> <filesystem> <functional>
    <list> <map> <memory> <optional> <random> <set> <span> <string> <tuple> <unordered_map> <vector>
    <fmt/core.h> ${ARGN})
  target_link_libraries(${name} PRIVATE fmt::fmt)
endfunction()
