include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/isokern)
install(TARGETS isokern EXPORT isokernTargets LIBRARY COMPONENT runtime NAMELINK_COMPONENT development)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
install(EXPORT isokernTargets NAMESPACE isokern:: DESTINATION ${package_dir} COMPONENT development)

configure_package_config_file(cmake/isokernConfig.cmake.in isokernConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(isokernConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/isokernConfig.cmake ${PROJECT_BINARY_DIR}/isokernConfigVersion.cmake
              cmake/CudaStandard.cmake
        DESTINATION ${package_dir} COMPONENT development)
