cmake_minimum_required(VERSION 3.18)
project(sketchfold VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Distinct counts, top values, quantiles and IN filters over MPI, with no shuffle")

option(SKETCHFOLD_PROGRAM "Build the program; without it, only the library, which needs neither MPI nor HDF5" ON)
option(SKETCHFOLD_WERROR "Treat warnings as errors" OFF)
set(SKETCHFOLD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Layer.cmake)
find_package(PkgConfig REQUIRED)

# An installed program must find the libraries that it was built with, also those of a module or a conda environment.
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Record where the libraries are in what is installed" ON)
if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()
pkg_check_modules(CUNIT QUIET cunit)
option(SKETCHFOLD_TESTS "Build the tests, which need CUnit" ${CUNIT_FOUND})

add_subdirectory(sketches)
add_subdirectory(io)
if(SKETCHFOLD_PROGRAM)
  add_subdirectory(job)
  add_subdirectory(python)
endif()
add_subdirectory(packaging)
if(SKETCHFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
