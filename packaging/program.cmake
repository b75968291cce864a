# The program, its manual and completion, and the scripts that go with it.
set(shared ${CMAKE_INSTALL_DATADIR}/sketchfold)
set(scripts reproduce find-python local-mpi.sh)
list(TRANSFORM scripts PREPEND ${PROJECT_SOURCE_DIR}/scripts/)

install(TARGETS sketchfold RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME sketchfold)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/slurm DESTINATION ${shared} USE_SOURCE_PERMISSIONS)
install(PROGRAMS ${scripts} DESTINATION ${shared}/scripts)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/scripts/figures DESTINATION ${shared}/scripts USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The manual is the program's own --help, so it needs a program that runs here.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT sketchfold.1 DEPENDS sketchfold make-manual VERBATIM
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual $<TARGET_FILE:sketchfold> sketchfold.1)
  add_custom_target(manual ALL DEPENDS sketchfold.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sketchfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
