find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)

# Test code gains nothing from being optimised, and compiles three times as fast without.
add_compile_options(-O0 -fPIC)

gyre_precompile(test_headers <gmock/gmock.h> <gtest/gtest.h>)
target_link_libraries(test_headers PRIVATE GTest::gtest GTest::gmock)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_precompile_headers(test_support REUSE_FROM test_headers)
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC gyre::gyre fmt::fmt GTest::gtest GTest::gmock)
set(GYRE_DATA_FOLDER ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH
  "Real data, for the tests that are skipped without it")
target_compile_definitions(test_support PUBLIC
  GYRE_BUILD_FOLDER="${PROJECT_BINARY_DIR}" GYRE_DATA_FOLDER="${GYRE_DATA_FOLDER}")

# Builds <folder>/*_test.cpp into one program. With ON_EACH_BACKEND, each test runs twice.
function(gyre_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 tests ON_EACH_BACKEND "" "")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support)
  target_precompile_headers(${folder}_tests REUSE_FROM test_headers)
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
gyre_add_tests(net ON_EACH_BACKEND)
gyre_add_tests(app ON_EACH_BACKEND)
gyre_add_tests(http ON_EACH_BACKEND)
gyre_add_tests(node)
gyre_add_tests(push ON_EACH_BACKEND)
gyre_add_tests(redis ON_EACH_BACKEND)

# A database takes a second or two to start, so one run of the program has all of its tests.
file(GLOB sql_sources CONFIGURE_DEPENDS sql/*_test.cpp)
add_executable(sql_tests ${sql_sources})
target_link_libraries(sql_tests PRIVATE test_support)
target_precompile_headers(sql_tests REUSE_FROM test_headers)
add_dependencies(sql_tests gyre_cli)
add_test(NAME sql.text COMMAND sql_tests --gtest_filter=-On/*)
foreach(io io_uring epoll)
  foreach(database sqlite postgresql mariadb)
    add_test(NAME sql.${io}.${database} COMMAND sql_tests --io=${io} --gtest_filter=*/${database})
  endforeach()
endforeach()

find_package(hwy REQUIRED)
target_link_libraries(http_tests PRIVATE hwy::hwy)

gyre_add_tests(system ON_EACH_BACKEND)
gyre_add_module(chat system/modules/chat.cpp)
gyre_add_module(faulty system/modules/faulty.cpp)
gyre_add_module(protocols system/modules/protocols.cpp)
gyre_add_module(unlisted system/modules/unlisted.cpp)
gyre_add_module(quotes system/modules/quotes.cpp)
gyre_add_module(shop system/modules/shop.cpp)
function(add_editions name source count)
  foreach(edition RANGE 1 ${count})
    gyre_add_module(${name}${edition} system/modules/${source})
    target_compile_definitions(${name}${edition} PRIVATE EDITION=${edition})
    add_dependencies(system_tests ${name}${edition})
  endforeach()
endfunction()
add_editions(edition changing.cpp 4)
add_editions(accounts accounts.cpp 3)
add_library(low_memory MODULE system/modules/low_memory.cpp)
set_target_properties(low_memory PROPERTIES PREFIX "")
# It is preloaded, and so runs before the sanitizers' runtime is ready.
target_compile_options(low_memory PRIVATE -fno-sanitize=all)
add_dependencies(system_tests programs chat faulty protocols unlisted quotes shop low_memory)

if(NOT GYRE_SANITIZE)
  add_subdirectory(compile)
  add_test(NAME system.install
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/install_test.sh
            ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
endif()
