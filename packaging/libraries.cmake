# The shared libraries, their headers, and the files by which pkg-config and CMake find them.
include(CMakePackageConfigHelpers)
set(headers ${PROJECT_SOURCE_DIR}/sketches/include)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sketchfold)

# The .pc files name no prefix, so that `cmake --install --prefix` and a moved tree both work.
file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})

function(sketchfold_publish target file_name export_name)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} EXPORT_NAME ${export_name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINKER_LANGUAGE C)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${headers}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  if(NOT SKETCHFOLD_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  configure_file(${file_name}.pc.in ${file_name}.pc @ONLY)
  install(TARGETS ${target} EXPORT ${file_name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(EXPORT ${file_name} NAMESPACE sketchfold:: FILE ${file_name}-targets.cmake DESTINATION ${package_folder})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The linker drops whatever no public call reaches.
add_library(sf_library SHARED $<TARGET_OBJECTS:sf_saved>)
target_link_libraries(sf_library PRIVATE -Wl,--whole-archive $<TARGET_FILE:sf_sketches> -Wl,--no-whole-archive sf_sketches)
target_link_options(sf_library PRIVATE LINKER:--gc-sections)
sketchfold_publish(sf_library sketchfold sketchfold)
install(DIRECTORY ${headers}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  set(sources job/parallel/library.c job/parallel/reduce.c job/parallel/team.c job/parallel/tree.c
              sketches/base/bytes.c sketches/base/error.c)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
  add_library(sf_mpi_library SHARED ${sources})
  set(mpi_headers ${PROJECT_SOURCE_DIR}/job/parallel/include)
  target_include_directories(sf_mpi_library PRIVATE ${PROJECT_SOURCE_DIR} PUBLIC $<BUILD_INTERFACE:${mpi_headers}>)
  target_link_libraries(sf_mpi_library PUBLIC sf_library PRIVATE MPI::MPI_C m)
  set_target_properties(sf_mpi_library PROPERTIES INSTALL_RPATH $ORIGIN)
  sketchfold_publish(sf_mpi_library sketchfold-mpi mpi)
  install(DIRECTORY ${mpi_headers}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  add_executable(simulation EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/simulation.c)
  target_link_libraries(simulation PRIVATE sf_mpi_library MPI::MPI_C)
endif()

write_basic_package_version_file(sketchfold-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES sketchfold-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/sketchfold-config-version.cmake
        DESTINATION ${package_folder})
