# The whole job as one shared library, which the package loads with ctypes. Only `pip install` installs it.
add_library(sf_python MODULE native.c)
target_link_libraries(sf_python PRIVATE sf_job)
target_link_options(sf_python PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/packaging/exports.map LINKER:-Bsymbolic)
set_target_properties(sf_python PROPERTIES OUTPUT_NAME native)
install(TARGETS sf_python LIBRARY DESTINATION sketchfold COMPONENT python EXCLUDE_FROM_ALL)
