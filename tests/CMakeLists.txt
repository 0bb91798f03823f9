pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

function(has_numpy result candidate)
    execute_process(COMMAND "${candidate}" -c "import numpy" RESULT_VARIABLE failed
                    OUTPUT_QUIET ERROR_QUIET)
    set(${result} TRUE PARENT_SCOPE)
    if(failed)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

# The first python3 on PATH is often a version manager's, without the distribution's NumPy.
find_program(OP_COMPILER_PYTHON python3 DOC "A Python with NumPy, for the tests")
has_numpy(usable "${OP_COMPILER_PYTHON}")
if(NOT usable)
    set(OP_COMPILER_PYTHON /usr/bin/python3)
endif()

file(GLOB programs CONFIGURE_DEPENDS unit/test_*.c tools/*.c)
foreach(source IN LISTS programs)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE runtime_static PkgConfig::cmocka)
    target_compile_definitions(${name} PRIVATE TEST_COMPILER="${CMAKE_C_COMPILER}"
                                               TEST_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
    if(name MATCHES "^test_")
        add_test(NAME unit/${name} COMMAND ${name})
    endif()
endforeach()

if(NOT OP_COMPILER_SANITIZE)
    add_library(fail_nth MODULE faults/fail_nth.c)
    target_compile_definitions(fail_nth PRIVATE _GNU_SOURCE)
    target_link_libraries(fail_nth PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(fail_nth PROPERTIES C_VISIBILITY_PRESET default)
endif()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.py)
list(FILTER scripts EXCLUDE REGEX "^pytorch/") # scripts/test-pytorch runs those
foreach(script IN LISTS scripts)
    string(REGEX REPLACE "\\.py$" "" name "${script}")
    get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}/${script}" DIRECTORY)
    get_filename_component(module "${script}" NAME_WE)
    add_test(NAME ${name} COMMAND "${OP_COMPILER_PYTHON}" -B -m unittest ${module}
             WORKING_DIRECTORY "${folder}")
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
        "OP_COMPILER=${PROJECT_BINARY_DIR}/op_compiler;OP_COMPILER_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

add_subdirectory(fuzz)
