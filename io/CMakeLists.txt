# Saved files are part of the library, so they stand apart from what needs HDF5.
sketchfold_add_layer(sf_saved SOURCES saved/*.c LIBRARIES sf_sketches)
if(NOT SKETCHFOLD_PROGRAM)
  return()
endif()

find_package(HDF5 REQUIRED COMPONENTS C)
if(HDF5_IS_PARALLEL)
  # Its headers include mpi.h, though each rank still reads by itself.
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(HDF5::HDF5 INTERFACE MPI::MPI_C)
endif()
pkg_check_modules(IO_LIBRARIES REQUIRED IMPORTED_TARGET json-c libdeflate libzstd zlib blosc liblz4 liblzf)
find_path(UDUNITS_INCLUDE_DIR udunits2.h PATH_SUFFIXES udunits2 REQUIRED)
find_library(UDUNITS_LIBRARY udunits2 REQUIRED)
find_package(Threads REQUIRED)
sketchfold_add_layer(sf_io SOURCES *.c EXCLUDE "^saved/" LIBRARIES sf_saved PkgConfig::IO_LIBRARIES HDF5::HDF5 Threads::Threads
  ${UDUNITS_LIBRARY})
target_include_directories(sf_io SYSTEM PRIVATE ${UDUNITS_INCLUDE_DIR})
