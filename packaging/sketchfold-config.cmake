# find_package(sketchfold) gives sketchfold::sketchfold. With COMPONENTS mpi it also finds MPI, and gives
# sketchfold::mpi.
include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/sketchfold-targets.cmake)

foreach(sketchfold_component IN LISTS sketchfold_FIND_COMPONENTS)
  if(sketchfold_component STREQUAL "mpi" AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/sketchfold-mpi-targets.cmake)
    find_dependency(MPI)
    include(${CMAKE_CURRENT_LIST_DIR}/sketchfold-mpi-targets.cmake)
    set_property(TARGET sketchfold::mpi APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                 $<TARGET_NAME_IF_EXISTS:MPI::MPI_C> $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
    set(sketchfold_mpi_FOUND TRUE)
  elseif(sketchfold_FIND_REQUIRED_${sketchfold_component})
    set(sketchfold_FOUND FALSE)
    set(sketchfold_NOT_FOUND_MESSAGE "this installation has no component '${sketchfold_component}'")
  endif()
endforeach()
