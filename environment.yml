# Everything that the build and its tests need, for a machine where you have no root. docs/install.md has the steps.
name: sketchfold
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cmake >=3.18
  - make
  - pkg-config
  - openmpi >=5
  - hdf5 >=2
  - xxhash
  - json-c
  - libdeflate
  - zlib
  - zstd
  - lz4-c
  - liblzf
  - blosc
  - udunits2
  # For the Python package.
  - pip
  - scikit-build-core
  - pyarrow
  - mpi4py
  - mypy
  # For the tests and the figures.
  - cunit
  - pytest
  - numpy
  - h5py
  - netcdf4
  - xarray
  - pandas
  - pytables
  - scipy
  - matplotlib-base
