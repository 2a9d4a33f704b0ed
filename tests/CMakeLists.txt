find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)

# Test code gains nothing from being optimised, and compiles three times as fast without.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC gyre::gyre fmt::fmt GTest::gtest GTest::gmock)

# Builds <folder>/*_test.cpp into one program. With ON_EACH_BACKEND, each test runs twice.
function(gyre_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 tests ON_EACH_BACKEND "" "")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support)
  if(tests_ON_EACH_BACKEND)
    foreach(io io_uring epoll)
      gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}.${io}. EXTRA_ARGS --io=${io}
        DISCOVERY_TIMEOUT 60)
    endforeach()
  else()
    gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}. DISCOVERY_TIMEOUT 60)
  endif()
endfunction()

gyre_add_tests(core ON_EACH_BACKEND)
gyre_add_tests(reflect)
gyre_add_tests(observe)
gyre_add_tests(net)
gyre_add_tests(app ON_EACH_BACKEND)
gyre_add_tests(http ON_EACH_BACKEND)
gyre_add_tests(node)

find_package(hwy REQUIRED)
target_link_libraries(http_tests PRIVATE hwy::hwy)
