// A tensor whose elements lie in a file: a kernel data dump, or a .npy file.
#pragma once

#include "call/call.h"

typedef struct {
    Dtype dtype;           // DTYPE_UNDEFINED if we do not know the type
    int32_t format;        // a Format, or a number that we do not know
    Integers shape;        // of the storage; empty for a scalar, and -1 for an unknown dimension
    Integers origin_shape; // the logical one; may be empty
    uint64_t size;         // in bytes: more than the shape needs if padded, 0 if nothing was saved

    // Only readers set these.
    uint64_t position;   // of the first byte in the file
    int32_t type_number; // the file's own, which tells unknown types apart
    int32_t sub_format;
    bool column_major, big_endian;
} StoredTensor;

// False if a dimension is unknown or the product overflows.
bool shape_count_elements(Integers shape, uint64_t *count);
// Fails unless the rank is within the limit and `size` is 0 or covers the shape.
bool stored_tensor_check(const StoredTensor *tensor, Error *error);
// Without the padding of the allocation, where the type tells how much that is.
uint64_t stored_tensor_used_size(const StoredTensor *tensor);
// Whether it has elements, and they were not saved.
bool stored_tensor_lacks_data(const StoredTensor *tensor);
// Reads exactly `size` bytes. The error does not name the file.
bool stored_bytes_read(int descriptor, uint64_t position, void *bytes, size_t size, Error *error);
