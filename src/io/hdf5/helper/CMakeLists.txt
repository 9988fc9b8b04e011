# The only program that links HDF5. The library starts it from its own folder.
add_executable(isokern_hdf5 dataset.cpp filters.cpp library.cpp main.cpp objects.cpp storage.cpp writing.cpp
               ../../events/ecf.cpp ../../../core/subprocess.cpp)
set_target_properties(isokern_hdf5 PROPERTIES OUTPUT_NAME isokern-hdf5-${PROJECT_VERSION} INSTALL_RPATH "$ORIGIN"
                                              RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
isokern_compile_together(isokern_hdf5)
target_compile_features(isokern_hdf5 PRIVATE cxx_std_20)
target_include_directories(isokern_hdf5 PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(isokern_hdf5 SYSTEM PRIVATE ${ISOKERN_XXHASH_INCLUDE})
target_link_libraries(isokern_hdf5 PRIVATE isokern_internal PkgConfig::ISOKERN_HDF5_LIBRARIES ${CMAKE_DL_LIBS})
install(TARGETS isokern_hdf5 RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT companions)
