# Generates and installs the manual page and the shells' completions.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "No manual page or completion: they need CMAKE_CROSSCOMPILING_EMULATOR")
    return()
endif()

add_executable(manual_generator packaging/manual/generate.c)
target_link_libraries(manual_generator PRIVATE core)

# Fills `template` into manual/`name` in the build folder, and adds that to `manual_files`.
function(manual_file template name destination)
    set(input "${PROJECT_BINARY_DIR}/manual/templates/${template}")
    set(output "${PROJECT_BINARY_DIR}/manual/${name}")
    configure_file("packaging/manual/${template}" "${input}" @ONLY)
    add_custom_command(OUTPUT "${output}" DEPENDS manual_generator "${input}" VERBATIM
                       COMMAND manual_generator "${input}" > "${output}")
    install(FILES "${output}" DESTINATION "${destination}")
    set(manual_files ${manual_files} "${output}" PARENT_SCOPE)
endfunction()

manual_file(op_compiler.1 op_compiler.1 "${CMAKE_INSTALL_MANDIR}/man1")
manual_file(op_compiler.bash op_compiler "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
manual_file(op_compiler.zsh _op_compiler "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
add_custom_target(manual ALL DEPENDS ${manual_files})
