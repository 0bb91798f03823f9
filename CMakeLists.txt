cmake_minimum_required(VERSION 3.16)
project(op_compiler VERSION 1.0.0 LANGUAGES C)

option(OP_COMPILER_TESTS "Build the tests, which need cmocka" OFF)
option(OP_COMPILER_WERROR "Treat warnings as errors" OFF)
set(OP_COMPILER_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE OP_COMPILER_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed)
if(OP_COMPILER_WERROR)
    add_compile_options(-Werror)
endif()
if(OP_COMPILER_SANITIZE)
    add_compile_options(-fsanitize=${OP_COMPILER_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${OP_COMPILER_SANITIZE})
endif()
include_directories(src include)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cjson REQUIRED IMPORTED_TARGET libcjson>=1.7.10)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.68)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET libprotobuf-c>=1.3)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.31)
find_library(csv_library csv)
if(NOT csv_library)
    message(FATAL_ERROR "libcsv was not found; `scripts/install-packages build` installs it")
endif()

# Adds a C table of the files under `folder` that match `patterns` to the list `sources`.
function(embed table folder patterns)
    set(output "${PROJECT_BINARY_DIR}/generated/${table}.c")
    list(TRANSFORM patterns PREPEND "${folder}/")
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
    add_custom_command(OUTPUT "${output}" DEPENDS ${files} cmake/embed.cmake VERBATIM
        COMMAND "${CMAKE_COMMAND}" "-DTABLE=${table}" "-DFOLDER=${PROJECT_SOURCE_DIR}/${folder}"
                "-DFILES=${files}" "-DOUTPUT=${output}" -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
    set(sources ${sources} "${output}" PARENT_SCOPE)
endfunction()

# Sets `sources` to the C files of these folders of src/.
macro(list_sources)
    set(patterns ${ARGN})
    list(TRANSFORM patterns REPLACE ".+" "src/\\0/*.c")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
endmacro()

# Static archives, so that whatever links one takes only the files that it needs. `lower` has the
# layers that the runtime stands on, and none of the libraries that only the program uses.
list_sources(base call ops formats graph)
include(cmake/protobuf.cmake)
add_library(lower STATIC ${sources})
target_link_libraries(lower PUBLIC PkgConfig::cjson PkgConfig::protobuf Threads::Threads m
                                   ${CMAKE_DL_LIBS})
target_include_directories(lower SYSTEM PRIVATE "${protobuf_output}" ${crypto_INCLUDE_DIRS}
                                                ${sqlite_INCLUDE_DIRS})

list_sources(jobs cache package timing backend driver analysis cli)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.c$")
embed(embedded_kernels src "kernels/*.h")
embed(embedded_installer packaging/installer "[a-z]*.py;*.sh;*.info")
embed(embedded_fork_server packaging/fork_server "[a-z]*.py")
# Kernels are timed on the threads that will run them.
add_library(core STATIC ${sources} src/runtime/team.c)
target_link_libraries(core PUBLIC lower PkgConfig::archive PkgConfig::crypto PkgConfig::sqlite
                                  PkgConfig::curl ${csv_library})
if(OP_COMPILER_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # As is clang's default. Tests start thousands of programs, which then start and end sooner.
    target_link_options(core INTERFACE -static-libasan -static-libubsan)
endif()

include(cmake/fallback.cmake)
list_sources(runtime)
add_library(runtime OBJECT ${sources} ${fallback_sources})
target_link_libraries(runtime PUBLIC lower)

add_library(static_kernel SHARED)
add_library(static_kernel::static_kernel ALIAS static_kernel)
target_link_libraries(static_kernel PRIVATE runtime)
if(NOT OP_COMPILER_SANITIZE)
    target_link_options(static_kernel PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(static_kernel PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)

# The same for tests that reach inside it.
add_library(runtime_static STATIC)
target_link_libraries(runtime_static PUBLIC runtime core)

add_executable(op_compiler src/cli/main.c)
target_link_libraries(op_compiler PRIVATE core)

add_subdirectory(examples/decoder)
include(cmake/install.cmake)
if(SKBUILD)
    include(cmake/wheel.cmake)
endif()

if(OP_COMPILER_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
