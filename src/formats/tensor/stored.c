#include "formats/tensor/stored.h"

#include "base/text.h"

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

static int bits_of(Dtype dtype) {
    static const struct {
        const char *name;
        int bits;
    } packed[] = {{"uint1", 1}, {"int2", 2},        {"uint2", 2},
                  {"int4", 4},  {"float4_e2m1", 4}, {"float4_e1m2", 4}};
    for (size_t i = 0; i < COUNT_OF(packed); i++)
        if (string_equal(dtype_name(dtype), packed[i].name))
            return packed[i].bits;
    return 8 * dtype_size(dtype);
}

uint64_t stored_tensor_used_size(const StoredTensor *tensor) {
    uint64_t bits;
    if (!shape_count_elements(tensor->shape, &bits) ||
        __builtin_mul_overflow(bits, (uint64_t)bits_of(tensor->dtype), &bits) || bits == 0)
        return tensor->size;
    return MIN(tensor->size, bits / 8 + (bits % 8 != 0));
}

bool stored_tensor_lacks_data(const StoredTensor *tensor) {
    uint64_t count;
    bool has_no_size = tensor->dtype == DTYPE_STRING; // so that empty text is still data
    return tensor->size == 0 && !has_no_size &&
           !(shape_count_elements(tensor->shape, &count) && count == 0);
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
