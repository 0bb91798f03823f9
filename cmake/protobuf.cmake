# Generates the C form of the tensor dumps' header, and adds it to `sources`. Included as a system
# folder, protobuf_output is left alone by warnings and lint.
find_program(OP_COMPILER_PROTOC NAMES protoc-c protoc DOC "protobuf-c's compiler")
if(NOT OP_COMPILER_PROTOC)
    message(FATAL_ERROR "protoc-c is missing; run scripts/install-packages build")
endif()

set(protobuf_output "${PROJECT_BINARY_DIR}/generated/protobuf")
set(generated "${protobuf_output}/tensor_dump.pb-c.c" "${protobuf_output}/tensor_dump.pb-c.h")
add_custom_command(OUTPUT ${generated} DEPENDS src/formats/tensor/tensor_dump.proto VERBATIM
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/src/formats/tensor"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${protobuf_output}"
    COMMAND "${OP_COMPILER_PROTOC}" "--c_out=${protobuf_output}" tensor_dump.proto)
list(APPEND sources ${generated})
