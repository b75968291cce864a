cmake_minimum_required(VERSION 3.18)
project(sketchfold VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Distinct counts, top values, quantiles and IN filters over MPI, with no shuffle")

option(SKETCHFOLD_PROGRAM "Build the program; without it, only the library, which needs neither MPI nor HDF5" ON)
option(SKETCHFOLD_TESTS "Build the tests" ON)
option(SKETCHFOLD_WERROR "Treat warnings as errors" OFF)
set(SKETCHFOLD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Layer.cmake)
find_package(PkgConfig REQUIRED)

add_subdirectory(sketches)
add_subdirectory(io)
if(SKETCHFOLD_PROGRAM)
  add_subdirectory(job)
endif()
if(SKETCHFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
