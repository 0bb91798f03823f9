# Builds as a part of op_compiler, or alone against an installed libstatic_kernel.
cmake_minimum_required(VERSION 3.16)
project(decoder LANGUAGES C)

if(NOT TARGET static_kernel::static_kernel)
    find_package(static_kernel REQUIRED)
endif()

add_executable(decoder main.c model.c)
target_link_libraries(decoder PRIVATE static_kernel::static_kernel m)
