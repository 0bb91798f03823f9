#include "driver/weights/signature_match.h"

#include <math.h>

// A difference that the profiler's habits explain.
enum { MATCH_QUIRK = 1 };

// Spreadsheets keep three digits at the least.
#define ROUNDING_ERROR 5e-3

// As the profiler would print it. `dims` has room for the highest rank.
static Integers without_zeros(Integers shape, int64_t *dims) {
    size_t rank = 0;
    for (size_t i = 0; i < shape.count; i++)
        if (shape.items[i] != 0)
            dims[rank++] = shape.items[i];
    return (Integers){dims, rank};
}

// Whether merging neighbours in `whole` gives `flat`, but for dims of 1.
static bool is_flattened(Integers flat, Integers whole) {
    size_t next = 0;
    for (size_t i = 0; i < flat.count; i++) {
        double merged = 1;
        while (merged < (double)flat.items[i] && next < whole.count)
            merged *= (double)whole.items[next++];
        if (merged != (double)flat.items[i])
            return false;
    }
    while (next < whole.count && whole.items[next] == 1)
        next++;
    return next == whole.count;
}

// All the digits in a row, after a decimal point: what is left of `4096,1020` as a number, whether
// the comma was taken to group digits or to start a fraction.
static double digits_of(Integers shape) {
    double number = 0, scale = 1;
    for (size_t i = 0; i < shape.count; i++) {
        for (int64_t rest = shape.items[i]; rest > 0; rest /= 10)
            scale /= 10;
        number += (double)shape.items[i] * scale;
    }
    return number;
}

static int shape_distance(Integers printed, ShapesState state, const Tensor *tensor) {
    int64_t dims[CALL_HIGHEST_RANK], origin_dims[CALL_HIGHEST_RANK];
    Integers shape = without_zeros(tensor->shape, dims);
    if (integers_equal(printed, shape))
        return MATCH_EXACT;
    if (integers_equal(printed, without_zeros(tensor->origin_shape, origin_dims)))
        return MATCH_LOOSE;
    if (is_flattened(printed, shape))
        return 2 * MATCH_LOOSE;
    double tolerance = state == SHAPES_ROUNDED ? ROUNDING_ERROR : 1e-14;
    bool may_be_number = state == SHAPES_ROUNDED || (state == SHAPES_UNQUOTED && shape.count > 1);
    return may_be_number &&
                   fabs(digits_of(printed) - digits_of(shape)) <= tolerance * digits_of(shape)
               ? 3 * MATCH_LOOSE
               : MATCH_NONE;
}

// Plain formats are mere labels.
static int format_distance(const char *printed, Format format) {
    Format parsed;
    if (!printed || !format_parse(printed, &parsed) || parsed == format)
        return MATCH_EXACT;
    return format_is_plain(parsed) && format_is_plain(format) ? MATCH_QUIRK : MATCH_NONE;
}

static int tensor_distance(const ProfileTensor *printed, ShapesState state, const Tensor *tensor) {
    if (printed->is_absent ||
        (printed->dtype && !string_equal(printed->dtype, dtype_name(tensor->dtype))))
        return MATCH_NONE;
    return shape_distance(printed->shape, state, tensor) +
           format_distance(printed->format, tensor->format);
}

// An edit distance. `costs[i]` is that of the call's tensors so far against `i` printed slots.
// An absent tensor has a slot without dims or none at all, and a constant may have none.
static void align_tensor(int *costs, const ProfileTensors *printed, const Tensor *tensor) {
    int unprinted = !tensor->present       ? MATCH_EXACT
                    : tensor->value_depend ? MATCH_LOOSE
                                           : MATCH_NONE;
    int diagonal = costs[0];
    costs[0] = MIN(costs[0] + unprinted, MATCH_NONE);
    for (size_t i = 1; i <= printed->count; i++) {
        const ProfileTensor *slot = &printed->items[i - 1];
        int surplus = slot->is_absent ? MATCH_EXACT : slot->shape.count ? MATCH_NONE : MATCH_QUIRK;
        int best = MIN(costs[i] + unprinted, costs[i - 1] + surplus);
        if (diagonal < MATCH_NONE) {
            int paired = tensor->present     ? tensor_distance(slot, printed->state, tensor)
                         : slot->shape.count ? MATCH_NONE
                                             : MATCH_EXACT;
            best = MIN(best, diagonal + paired);
        }
        diagonal = costs[i];
        costs[i] = MIN(best, MATCH_NONE);
    }
}

static int side_distance(const ProfileTensors *printed, const Slot *slots, size_t slot_count) {
    if (!printed->known)
        return MATCH_EXACT;
    int *costs = memory_allocate(printed->count + 1, sizeof *costs);
    for (size_t i = 1; i <= printed->count; i++)
        costs[i] = printed->items[i - 1].shape.count ? MATCH_NONE : costs[i - 1];
    for (size_t i = 0; i < slot_count; i++)
        for (size_t j = 0; j < slots[i].count; j++)
            align_tensor(costs, printed, &slots[i].tensors[j]);
    int distance = costs[printed->count];
    free(costs);
    return distance;
}

// `bench` writes the call's description, and then what tells it from others of that description.
static int benched_distance(const Signature *signature, const Call *call) {
    Text text = {0};
    call_describe(call, &text);
    text_add(&text, " #");
    bool fits = string_starts_with(signature->text, text.bytes);
    text_free(&text);
    return fits ? MATCH_EXACT : MATCH_NONE;
}

int signature_distance(const Signature *signature, const Call *call) {
    if (signature->is_benched)
        return benched_distance(signature, call);
    if (!signature->inputs.known && !signature->outputs.known)
        return MATCH_LOOSE;
    int distance = side_distance(&signature->inputs, call->slots, call->input_count);
    if (distance < MATCH_NONE)
        distance +=
            side_distance(&signature->outputs, call->slots + call->input_count, call->output_count);
    return MIN(distance, MATCH_NONE);
}
