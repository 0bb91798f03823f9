# Builds the dynamic form of every kernel family once for each instruction-set level, and the table
# of them that src/runtime/fallback.c searches. Sets fallback_sources.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    set(levels armv8-a)
    set(flags_armv8-a -march=armv8-a)
else()
    set(levels x86-64-v2 x86-64-v3 x86-64-v4)
    set(flags_x86-64-v2 -msse4.2 -mpopcnt)
    set(flags_x86-64-v3 ${flags_x86-64-v2} -mavx2 -mfma -mf16c -mbmi -mbmi2)
    set(flags_x86-64-v4 ${flags_x86-64-v3} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()
set(OP_COMPILER_FALLBACK_LEVELS "${levels}" CACHE STRING "Levels that the fallback is built for")

# These change the fallback's results, and link in code that flushes its host's subnormals.
string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
if("${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${type}} ${CMAKE_SHARED_LINKER_FLAGS}"
   MATCHES "-Ofast|-f(fast|unsafe|finite|associative|reciprocal)-math|-fno-signed-zeros")
    message(FATAL_ERROR "${CMAKE_MATCH_0} gives wrong results; take it out of CC, CFLAGS and LDFLAGS")
endif()

file(GLOB tilings CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/src/kernels"
     "${PROJECT_SOURCE_DIR}/src/kernels/*/tiling.h")
set(folder "${PROJECT_BINARY_DIR}/generated")
set(declarations "")
set(rows "")
set(fallback_sources "${folder}/fallback_table.c")

set(optimisation -O2)
if(OP_COMPILER_SANITIZE)
    # Instrumented kernels then compile in a third of the time.
    set(optimisation -O1)
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
        list(APPEND optimisation --param=asan-instrumentation-with-call-threshold=0)
    endif()
endif()

macro(add_fallback_source source level)
    # Debug information for so much inlined code would triple the time of the build.
    set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS
        "${flags_${level}};${optimisation};-g1;-ffp-contract=fast;-fno-math-errno;-fno-strict-aliasing")
    string(MAKE_C_IDENTIFIER "expression_interpret_${level}" interpreter)
    set_source_files_properties("${source}" PROPERTIES COMPILE_DEFINITIONS
        "expression_interpret=${interpreter}")
    list(APPEND fallback_sources "${source}")
endmacro()

# All families share a level's interpreter of expressions.
foreach(level IN LISTS OP_COMPILER_FALLBACK_LEVELS)
    string(MAKE_C_IDENTIFIER "fallback_interpreter_${level}" name)
    configure_file(cmake/fallback_interpreter.c.in "${folder}/${name}.c" COPYONLY)
    add_fallback_source("${folder}/${name}.c" ${level})
endforeach()

foreach(tiling IN LISTS tilings)
    get_filename_component(family "${tiling}" DIRECTORY)
    foreach(level IN LISTS OP_COMPILER_FALLBACK_LEVELS)
        string(MAKE_C_IDENTIFIER "fallback_${family}_${level}" symbol)
        configure_file(cmake/fallback_family.c.in "${folder}/${symbol}.c" @ONLY)
        add_fallback_source("${folder}/${symbol}.c" ${level})
        string(APPEND declarations "FallbackKernel ${symbol};\n")
        string(APPEND rows "    {\"${family}\", \"${level}\", ${symbol}},\n")
    endforeach()
endforeach()
configure_file(cmake/fallback_table.c.in "${folder}/fallback_table.c" @ONLY)
