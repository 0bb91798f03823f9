# What the Python wheel carries; pyproject.toml names these targets and this component.

# Any RUNPATH keeps the loader from searching the host's RPATH, which in a conda Python names
# conda's own libraries. CMake adds the folders of libraries that lie outside the usual ones.
set_target_properties(static_kernel PROPERTIES BUILD_RPATH "$ORIGIN")
target_link_options(static_kernel PRIVATE LINKER:--enable-new-dtags,--strip-debug)

# As files, since a wheel cannot hold the links that go with a library's version.
install(PROGRAMS $<TARGET_FILE:static_kernel> RENAME libstatic_kernel.so
        DESTINATION static_kernel/native COMPONENT wheel EXCLUDE_FROM_ALL)

# The copy on PATH is the program itself, and so starts no Python.
foreach(destination static_kernel/native "${SKBUILD_SCRIPTS_DIR}")
    install(PROGRAMS $<TARGET_FILE:op_compiler>
            DESTINATION "${destination}" COMPONENT wheel EXCLUDE_FROM_ALL)
endforeach()
