# `cmake --install` lays out what find_package(gyre) needs.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gyre)

install(TARGETS gyre gyre_cli gyre_program gyre_protoc_plugin EXPORT gyre)
install(DIRECTORY include/gyre TYPE INCLUDE)
# The system's C++ runtime may be older than the compiler's, so the command has its own copy.
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
    OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH ${library} library)
  cmake_path(GET library PARENT_PATH gcc_runtime_folder)
  install(FILES ${library} DESTINATION ${CMAKE_INSTALL_LIBDIR}/gyre RENAME ${name})
endforeach()
install(EXPORT gyre NAMESPACE gyre:: FILE gyreTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/gyreConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(
  FILES cmake/gyreConfig.cmake cmake/GyreCompiler.cmake cmake/GyreModule.cmake cmake/module.map
        cmake/GyreExecutable.cmake cmake/GyreLibraries.cmake cmake/GyreProtos.cmake
        ${PROJECT_BINARY_DIR}/gyreConfigVersion.cmake
  DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
install(FILES deploy/gyre@.service DESTINATION lib/systemd/system)
