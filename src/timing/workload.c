#include "timing/workload.h"

#include "base/file.h"
#include "call/element.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Beyond any cache, so that a larger input, which repeats this much, still comes from memory.
enum { PATTERN_LARGEST = 128 << 20 };
// For all inputs together. A share of it is a multiple of any page size.
enum { PATTERNS_LARGEST = 512 << 20, PATTERN_UNIT = 64 << 10 };
// Elements before the values repeat; prime, so that rows differ.
enum { PERIOD = 8191 };

#define TENSOR_LARGEST 0x1p38

static double element_count(const Tensor *tensor) {
    double count = tensor->present;
    for (size_t i = 0; i < tensor->shape.count; i++)
        count *= (double)tensor->shape.items[i];
    return count;
}

double tensor_byte_count(const Tensor *tensor) {
    return element_count(tensor) * MAX(dtype_size(tensor->dtype), 1);
}

static double slot_byte_count(const Slot *slot, double most_each) {
    double bytes = 0;
    for (const Tensor *tensor = slot->tensors; tensor < slot->tensors + slot->count; tensor++)
        bytes += MIN(tensor_byte_count(tensor), most_each);
    return bytes;
}

double call_byte_count(const Call *call, bool only_moves) {
    double read = 0, written = 0;
    for (size_t i = call->input_count; i < call_slot_count(call); i++)
        written += slot_byte_count(&call->slots[i], INFINITY);
    for (size_t i = 0; i < call->input_count; i++)
        read += slot_byte_count(&call->slots[i],
                                only_moves && call->output_count > 0 ? written : INFINITY);
    return read + written;
}

static double storage_size(const Tensor *tensor) {
    double last = element_count(tensor) - 1;
    if (last < 0)
        return 0;
    if (tensor->stride.count > 0)
        last = 0;
    for (size_t i = 0; i < MIN(tensor->stride.count, tensor->shape.count); i++)
        last += (double)(tensor->shape.items[i] - 1) * (double)tensor->stride.items[i];
    return ((double)tensor->offset + last + 1) * MAX(dtype_size(tensor->dtype), 1);
}

// Floats lie in [0.5, 1), where every function is defined and no sum cancels. Wide integers are
// 0 or 1, since they may be indices.
static uint64_t make_element(Dtype dtype, uint32_t random) {
    switch (dtype) {
    case DTYPE_FLOAT: return 0x3f000000 | random >> 9;
    case DTYPE_BFLOAT16: return 0x3f00 | random >> 25;
    case DTYPE_FLOAT16: return 0x3800 | random >> 22;
    case DTYPE_DOUBLE: return (uint64_t)real_to_bits(0.5 + random * 0x1p-33);
    default: return random >> (dtype == DTYPE_INT8 || dtype == DTYPE_UINT8 ? 24 : 31);
    }
}

static bool make_pattern(WorkloadTensor *tensor, size_t most, uint32_t seed, Error *error) {
    size_t size = (size_t)MAX(dtype_size(tensor->dtype), 1);
    Text period = {0};
    for (size_t i = 0; i < PERIOD; i++) {
        seed = seed * 1664525 + 1013904223;
        text_append(&period, &(uint64_t){make_element(tensor->dtype, seed)}, size);
    }
    tensor->pattern_size = MIN(tensor->size, most);
    tensor->pattern = memfd_create("workload", MFD_CLOEXEC);
    bool ok = tensor->pattern >= 0;
    for (size_t done = 0; ok && done < tensor->pattern_size; done += period.size)
        ok = file_write_all(tensor->pattern, period.bytes, period.size);
    text_free(&period);
    return ok || error_system(error, "cannot make tensors to time it on");
}

static size_t pattern_share(const Call *call) {
    size_t large = 0;
    for (size_t i = 0; i < call->input_count; i++)
        for (size_t member = 0; member < call->slots[i].count; member++)
            large += storage_size(&call->slots[i].tensors[member]) > PATTERN_UNIT;
    return MIN(PATTERNS_LARGEST / MAX(large, 1) / PATTERN_UNIT * PATTERN_UNIT, PATTERN_LARGEST);
}

bool workload_make(Workload *workload, const Call *call, Error *error) {
    *workload = (Workload){0};
    size_t most = pattern_share(call);
    for (size_t i = 0; i < call_slot_count(call); i++) {
        for (size_t member = 0; member < call->slots[i].count; member++) {
            const Tensor *tensor = &call->slots[i].tensors[member];
            double size = storage_size(tensor);
            if (size > TENSOR_LARGEST)
                return error_set(error, ERROR_UNSUPPORTED, "a tensor is too large to time it on");
            bool is_input = i < call->input_count;
            ARRAY_PUSH(&workload->tensors,
                       (WorkloadTensor){tensor->dtype, !is_input || call->output_count == 0,
                                        (size_t)size, -1});
            size_t count = workload->tensors.count;
            if (is_input && size > 0 &&
                !make_pattern(&workload->tensors.items[count - 1], most, (uint32_t)count, error))
                return false;
        }
    }
    return true;
}

void workload_free(Workload *workload) {
    for (size_t i = 0; i < workload->tensors.count; i++)
        if (workload->tensors.items[i].pattern >= 0)
            close(workload->tensors.items[i].pattern);
    free(workload->tensors.items);
}

static bool map_tensor(const WorkloadTensor *tensor, void **start) {
    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_NORESERVE;
    char *bytes = mmap(NULL, tensor->size, access, flags | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    *start = bytes;
    if (tensor->size > PATTERN_LARGEST) // or each strided store of a sample would take 2 MiB
        madvise(bytes, tensor->size, MADV_NOHUGEPAGE);
    for (size_t at = 0; tensor->pattern >= 0 && at < tensor->size; at += tensor->pattern_size)
        if (mmap(bytes + at, MIN(tensor->pattern_size, tensor->size - at), access,
                 flags | MAP_FIXED, tensor->pattern, 0) == MAP_FAILED)
            return false;
    return true;
}

bool frame_make(WorkloadFrame *frame, const Workload *workload, Error *error) {
    *frame =
        (WorkloadFrame){workload, memory_allocate(workload->tensors.count, sizeof *frame->args)};
    for (size_t i = 0; i < workload->tensors.count; i++)
        if (workload->tensors.items[i].size > 0 &&
            !map_tensor(&workload->tensors.items[i], &frame->args[i]))
            return error_system(error, "cannot make tensors to time it on");
    return true;
}

void frame_free(WorkloadFrame *frame) {
    for (size_t i = 0; frame->args && i < frame->workload->tensors.count; i++)
        if (frame->args[i])
            munmap(frame->args[i], frame->workload->tensors.items[i].size);
    free(frame->args);
}

void frame_reset(const WorkloadFrame *frame) {
    for (size_t i = 0; i < frame->workload->tensors.count; i++)
        if (frame->args[i] && frame->workload->tensors.items[i].is_result)
            madvise(frame->args[i], frame->workload->tensors.items[i].size, MADV_DONTNEED);
}

// Another order of summing may move a result by a few roundings, and a quantised one by a step.
// Where terms cancel, those are roundings of the terms, and the `largest` result stands for one.
static bool elements_agree(Dtype dtype, const char *a, const char *b, double largest) {
    if (!dtype_is_float(dtype))
        return dtype == DTYPE_INT8 && abs((int8_t)*a - (int8_t)*b) <= 1;
    double x = element_real(dtype, a), y = element_real(dtype, b);
    double tolerance = dtype == DTYPE_BFLOAT16 ? 0x1p-6 : dtype == DTYPE_FLOAT16 ? 0x1p-9 : 1e-4;
    double slack = MAX(tolerance * (MIN(fabs(x), fabs(y)) + 0.01), 1e-5 * largest);
    return (isnan(x) && isnan(y)) || fabs(x - y) <= slack;
}

static double largest_finite(Dtype dtype, const char *bytes, size_t length) {
    size_t size = (size_t)dtype_size(dtype);
    double largest = 0;
    for (size_t at = 0; dtype_is_float(dtype) && at + size <= length; at += size) {
        double value = fabs(element_real(dtype, bytes + at));
        if (isfinite(value))
            largest = MAX(largest, value);
    }
    return largest;
}

typedef struct {
    bool partial;
    bool overlap; // both have written somewhere
} Comparison;

static bool pages_agree(Comparison *comparison, Dtype dtype, const char *a, const char *b,
                        size_t length) {
    static const char zero[8];
    size_t size = (size_t)MAX(dtype_size(dtype), 1);
    if (memcmp(a, b, length) == 0)
        return comparison->overlap = true;

    double largest = largest_finite(dtype, a, length);
    for (size_t at = 0; at + size <= length; at += size) {
        if (comparison->partial &&
            (memcmp(a + at, zero, size) == 0 || memcmp(b + at, zero, size) == 0))
            continue;
        if (memcmp(a + at, b + at, size) != 0 && !elements_agree(dtype, a + at, b + at, largest))
            return false;
        comparison->overlap = true;
    }
    return true;
}

// Pages that were never touched are not read: that alone would take seconds for a huge output.
static bool tensors_agree(Comparison *comparison, const WorkloadTensor *tensor, char *a, char *b) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), pages = (tensor->size - 1) / page + 1;
    unsigned char *touched = memory_allocate(2, pages);
    bool known = comparison->partial && mincore(a, tensor->size, touched) == 0 &&
                 mincore(b, tensor->size, touched + pages) == 0;
    bool agree = true;
    for (size_t i = 0; agree && i < pages; i++)
        if (!known || touched[i] & touched[pages + i] & 1)
            agree = pages_agree(comparison, tensor->dtype, a + i * page, b + i * page,
                                MIN(page, tensor->size - i * page));
    free(touched);
    return agree;
}

bool frames_agree(const WorkloadFrame *a, const WorkloadFrame *b, bool partial) {
    Comparison comparison = {partial};
    for (size_t i = 0; i < a->workload->tensors.count; i++) {
        const WorkloadTensor *tensor = &a->workload->tensors.items[i];
        if (tensor->is_result && a->args[i] &&
            !tensors_agree(&comparison, tensor, a->args[i], b->args[i]))
            return false;
    }
    return comparison.overlap;
}
