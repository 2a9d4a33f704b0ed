if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/service/CMakeLists.txt)
  add_subdirectory(service)
endif()
