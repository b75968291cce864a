find_package(MPI REQUIRED COMPONENTS C)
sketchfold_add_layer(sf_job SOURCES *.c EXCLUDE "^main.c$" LIBRARIES sf_io MPI::MPI_C)
target_include_directories(sf_job PUBLIC parallel/include)
set_source_files_properties(cli/program.c cache/reports.c PROPERTIES COMPILE_DEFINITIONS SF_VERSION="${PROJECT_VERSION}")

add_executable(sketchfold main.c)
target_link_libraries(sketchfold PRIVATE sf_job)
set_target_properties(sketchfold PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
