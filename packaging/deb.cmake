# `cpack` in the build folder makes one .deb. dpkg-shlibdeps adds the libraries that the program links.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The sketchfold project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "distinct counts, top values and quantiles of HDF5 data, over MPI")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Each MPI rank scans its share of HDF5, NumPy or raw binary files into sketches,
which a tree merges, so that no raw data is shuffled. Every answer has bounds.
The package also holds the C library, its headers and Slurm scripts.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "hdf5-filter-plugin")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-matplotlib, bash-completion, libopenmpi-dev")
include(CPack)
