# What `cmake --install` and CPack install. No file holds the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include(cmake/manual.cmake)

install(TARGETS op_compiler)
install(PROGRAMS scripts/op_compiler-slurm TYPE BIN)
install(TARGETS static_kernel EXPORT static_kernel
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/static_kernel TYPE INCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN "build*" EXCLUDE PATTERN __pycache__ EXCLUDE)

set(destination "${CMAKE_INSTALL_LIBDIR}/cmake/static_kernel")
install(EXPORT static_kernel NAMESPACE static_kernel:: FILE static_kernel-config.cmake
        DESTINATION "${destination}")
write_basic_package_version_file(static_kernel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/static_kernel-config-version.cmake"
        DESTINATION "${destination}")

file(RELATIVE_PATH headers_from_library "${CMAKE_INSTALL_FULL_LIBDIR}"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(packaging/static_kernel.pc.in static_kernel.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/static_kernel.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_VENDOR "op_compiler maintainers")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compiler of fixed-shape neural network kernels")
set(CPACK_PACKAGE_DESCRIPTION
"Turns dumped operator calls into a self-extracting package of kernels, for
Ascend chips or for the CPU. Includes libstatic_kernel, which runs the latter.")
set(CPACK_PACKAGE_FILE_NAME "op_compiler-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/debian_layout.cmake")

# Debian allows no underscore in a package's name.
set(CPACK_DEBIAN_PACKAGE_NAME op-compiler)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.7)")
# Only host kernels need a C compiler.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | clang, libc6-dev | libc-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "slurm-client")
include(CPack)
