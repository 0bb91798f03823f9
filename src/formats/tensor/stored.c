#include "formats/tensor/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static bool has_dimension(Integers shape, int64_t least, int64_t most) {
    for (size_t i = 0; i < shape.count; i++)
        if (shape.items[i] >= least && shape.items[i] <= most)
            return true;
    return false;
}

bool shape_count_elements(Integers shape, uint64_t *count) {
    if (has_dimension(shape, INT64_MIN, -1))
        return false;
    *count = !has_dimension(shape, 0, 0);
    for (size_t i = 0; i < shape.count; i++)
        if (__builtin_mul_overflow(*count, (uint64_t)shape.items[i], count))
            return false;
    return true;
}

bool stored_tensor_check(const StoredTensor *tensor, Error *error) {
    if (MAX(tensor->shape.count, tensor->origin_shape.count) > CALL_HIGHEST_RANK)
        return error_set(error, ERROR_UNSUPPORTED, "the rank is above the limit of %d",
                         CALL_HIGHEST_RANK);
    if (tensor->size == 0 || has_dimension(tensor->shape, INT64_MIN, -1))
        return true;
    uint64_t count, needed;
    if (!shape_count_elements(tensor->shape, &count) ||
        __builtin_mul_overflow(count, (uint64_t)dtype_size(tensor->dtype), &needed))
        return error_set(error, ERROR_INVALID, "the shape is too large for any file");
    return needed <= tensor->size ||
           error_set(error, ERROR_INVALID,
                     "the shape needs %" PRIu64 " bytes, but the size is %" PRIu64, needed,
                     tensor->size);
}

bool stored_bytes_read(int descriptor, uint64_t position, void *bytes, size_t size, Error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(position + done)));
        if (got < 0)
            return error_system(error, "cannot read");
        if (got == 0)
            return error_set(error, ERROR_INVALID, "truncated: it ends before byte %" PRIu64,
                             position + size);
        done += (size_t)got;
    }
    return true;
}
