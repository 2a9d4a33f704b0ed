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
find_package(PkgConfig REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
target_link_libraries(test_support PRIVATE PkgConfig::nghttp2)
set(GYRE_DATA_FOLDER ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH
  "Real data, for the tests that are skipped without it")
target_compile_definitions(test_support PUBLIC
  GYRE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" GYRE_BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  GYRE_DATA_FOLDER="${GYRE_DATA_FOLDER}")

# Only the folders that call the back ends pay for the sanitizers on both.
function(backends_of folder result)
  set(${result} io_uring epoll PARENT_SCOPE)
  if(GYRE_SANITIZE AND NOT folder MATCHES "^(core|net|http|http2|push)$")
    set(${result} io_uring PARENT_SCOPE)
  endif()
endfunction()

# Builds <folder>/*_test.cpp into one program. With ON_EACH_BACKEND, each test runs twice.
# BUSY ones keep a core to themselves, so fewer run beside them.
function(gyre_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 tests "ON_EACH_BACKEND;BUSY" "" "")
  set(processors 1)
  if(tests_BUSY)
    set(processors 2)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support)
  target_precompile_headers(${folder}_tests REUSE_FROM test_headers)
  if(tests_ON_EACH_BACKEND)
    backends_of(${folder} backends)
    foreach(io IN LISTS backends)
      gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}.${io}. EXTRA_ARGS --io=${io}
        DISCOVERY_TIMEOUT 60 PROPERTIES PROCESSORS ${processors})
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
# These have plain names that their neighbours have too, most for the manual to quote.
set_source_files_properties(
  app/docs_test.cpp app/network_docs_test.cpp app/under_way_test.cpp app/use_test.cpp
  testing/kit_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
gyre_add_tests(http ON_EACH_BACKEND)
gyre_add_tests(http2 ON_EACH_BACKEND)
gyre_add_tests(node)
gyre_add_tests(testing)
add_dependencies(testing_tests gyre_cli carts)
gyre_add_tests(push ON_EACH_BACKEND)
gyre_add_tests(redis ON_EACH_BACKEND)
gyre_add_tests(nats ON_EACH_BACKEND)
add_dependencies(nats_tests gyre_cli)
gyre_add_tests(cluster ON_EACH_BACKEND)

gyre_add_tests(grpc ON_EACH_BACKEND)
add_library(standard_protos STATIC)
gyre_add_protos(standard_protos grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto
  IMPORT_DIRS ${GYRE_GRPC_PROTOS})
target_link_libraries(grpc_tests PRIVATE service_rpc standard_protos)
set_source_files_properties(grpc/interop_test.cpp PROPERTIES
  COMPILE_DEFINITIONS GYRE_GRPC_PROTOS="${GYRE_GRPC_PROTOS}")
add_executable(grpc_peer grpc/peer/main.cpp)
target_link_libraries(grpc_peer PRIVATE peer_protos)
add_dependencies(grpc_tests grpc_peer)

# A database takes a second or two to start, so one run of the program has all of its tests.
file(GLOB sql_sources CONFIGURE_DEPENDS sql/*_test.cpp)
add_executable(sql_tests ${sql_sources})
target_link_libraries(sql_tests PRIVATE test_support)
target_precompile_headers(sql_tests REUSE_FROM test_headers)
add_dependencies(sql_tests gyre_cli)
add_test(NAME sql.text COMMAND sql_tests --gtest_filter=-On/*)
backends_of(sql backends)
foreach(io IN LISTS backends)
  foreach(database sqlite postgresql mariadb)
    add_test(NAME sql.${io}.${database} COMMAND sql_tests --io=${io} --gtest_filter=*/${database})
  endforeach()
endforeach()

find_package(hwy REQUIRED)
target_link_libraries(http_tests PRIVATE hwy::hwy)

gyre_add_tests(system ON_EACH_BACKEND)
gyre_add_module(rooms system/modules/rooms.cpp)
gyre_add_module(faulty system/modules/faulty.cpp)
gyre_add_module(protocols system/modules/protocols.cpp)
gyre_add_module(unlisted system/modules/unlisted.cpp)
gyre_add_module(prices system/modules/prices.cpp)
gyre_add_module(quotes system/modules/quotes.cpp)
gyre_add_module(shop system/modules/shop.cpp)
gyre_add_module(limited system/modules/limited.cpp)
gyre_add_module(watched system/modules/watched.cpp)
target_link_libraries(watched PRIVATE service_rpc)
add_dependencies(system_tests limited watched)
function(add_editions name source count)
  foreach(edition RANGE 1 ${count})
    gyre_add_module(${name}${edition} system/modules/${source})
    target_compile_definitions(${name}${edition} PRIVATE EDITION=${edition})
    add_dependencies(system_tests ${name}${edition})
  endforeach()
endfunction()
add_editions(edition changing.cpp 4)
add_editions(accounts accounts.cpp 3)
add_editions(ledger ledger.cpp 3)
foreach(edition 1 2)
  add_library(ledger_protos${edition} STATIC)
  gyre_add_protos(ledger_protos${edition} ledger.proto
    IMPORT_DIRS system/modules/ledger${edition} system/modules)
  target_link_libraries(ledger${edition} PRIVATE ledger_protos${edition})
endforeach()
target_link_libraries(ledger3 PRIVATE ledger_protos1)
add_dependencies(generated standard_protos ledger_protos1 ledger_protos2)
add_library(low_memory MODULE system/modules/low_memory.cpp)
set_target_properties(low_memory PROPERTIES PREFIX "")
# It is preloaded, and so runs before the sanitizers' runtime is ready.
target_compile_options(low_memory PRIVATE -fno-sanitize=all)
add_dependencies(system_tests programs rooms faulty protocols unlisted prices quotes shop low_memory)

gyre_add_module(clustered cluster/clustered.cpp)
add_dependencies(cluster_tests gyre_cli clustered rooms)

gyre_add_tests(collect ON_EACH_BACKEND)
add_dependencies(collect_tests gyre_cli collect)

gyre_add_tests(recommend ON_EACH_BACKEND BUSY)
gyre_add_module(other_ranking recommend/other_ranking.cpp)
target_link_libraries(other_ranking PRIVATE recommend_engine)
target_link_libraries(recommend_tests PRIVATE recommend_engine)
add_dependencies(recommend_tests programs other_ranking)

gyre_add_tests(chat ON_EACH_BACKEND)
add_dependencies(chat_tests gyre_cli chat)

if(NOT GYRE_SANITIZE)
  add_subdirectory(compile)
  gyre_add_module(signed_tally tools/signed_tally.cpp)
  add_test(NAME tools.history COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/tools/history_test.py)
  set_tests_properties(tools.history PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
  foreach(script install executable)
    add_test(NAME system.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/${script}_test.sh
      ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  endforeach()
  # For the linter.
  add_library(solo OBJECT EXCLUDE_FROM_ALL system/solo/solo.cpp)
  target_link_libraries(solo PRIVATE gyre::gyre)
endif()
