# `cmake --install` lays out what find_package(gyre) needs.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gyre)

install(TARGETS gyre gyre_cli gyre_program gyre_protoc_plugin EXPORT gyre)
install(DIRECTORY include/gyre TYPE INCLUDE)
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
