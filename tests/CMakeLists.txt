pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS units)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE core fallback PkgConfig::cmocka)
    add_test(NAME unit/${name} COMMAND ${name})
endforeach()
