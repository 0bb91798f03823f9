#include "runtime/observe/op_trace.h"

#include "base/clock.h"
#include "base/file.h"
#include "formats/profile/basic_info.h"
#include "graph/region.h"

#include <inttypes.h>
#include <string.h>

#define SHORTEST_ROUND 2e-4 // seconds; a briefer kernel is launched many times in a round
#define LONGEST_TIMING 1.0  // after which no other round starts

enum { ROUNDS = 7, MOST_LAUNCHES = 1000 };

// Stands for all the tensors that have one address.
typedef struct {
    const char *original;
    ByteRange range; // that they reach
    bool is_read, is_written;
    void *block;
    char *bytes; // in the block, and aligned as the original is
} Copy;

typedef struct {
    const TeamWork *work;
    ARRAY(Copy) copies;
    void **args;
    void *scratch;
    bool in_place; // so each launch needs its inputs back
} Trial;

static Copy *copy_of(Trial *trial, const void *original) {
    for (size_t i = 0; i < trial->copies.count; i++)
        if (trial->copies.items[i].original == original)
            return &trial->copies.items[i];
    ARRAY_PUSH(&trial->copies, (Copy){original});
    return &trial->copies.items[trial->copies.count - 1];
}

// Fills the places in `args` that need a copy with their originals. A constant needs none: nothing
// writes it, and it may have no storage. An optimiser with no outputs writes its inputs.
static void find_copies(Trial *trial, const Launch *launch) {
    const Call *call = launch->call;
    size_t arg = 0;
    for (size_t slot = 0; slot < call_slot_count(call); slot++) {
        for (size_t i = 0; i < call->slots[slot].count; i++, arg++) {
            const Tensor *tensor = &call->slots[slot].tensors[i];
            if (!tensor->present || tensor->value_depend || !launch->args[arg])
                continue;
            View view = region_of(tensor);
            trial->args[arg] = launch->args[arg];
            Copy *copy = copy_of(trial, launch->args[arg]);
            copy->range = ranges_join(copy->range, region_range(&view));
            copy->is_read |= slot < call->input_count;
            copy->is_written |= slot >= call->input_count || call->output_count == 0;
            trial->in_place |= copy->is_read && copy->is_written;
        }
    }
}

static void fill(const Copy *copy) {
    ByteRange range = copy->range;
    memcpy(copy->bytes + range.first, copy->original + range.first,
           (size_t)(range.end - range.first));
}

static bool trial_make(Trial *trial, const Launch *launch, Error *error) {
    size_t arg_count = call_tensor_count(launch->call);
    trial->args = memory_allocate(arg_count, sizeof *trial->args);
    find_copies(trial, launch);

    // Not memory_allocate, whose failure would lose the large blocks before it.
    if (posix_memalign(&trial->scratch, SCRATCH_ALIGNMENT, trial->work->scratch_size + 1) != 0)
        return error_set(error, ERROR_FAILED, "no memory for its scratch");
    for (size_t i = 0; i < trial->copies.count; i++) {
        Copy *copy = &trial->copies.items[i];
        size_t shift = (uintptr_t)copy->original % SCRATCH_ALIGNMENT;
        size_t size = shift + (size_t)copy->range.end + 1;
        if (posix_memalign(&copy->block, SCRATCH_ALIGNMENT, size) != 0)
            return error_set(error, ERROR_FAILED, "no memory for a copy of its tensors");
        copy->bytes = (char *)copy->block + shift;
        fill(copy);
    }

    for (size_t arg = 0; arg < arg_count; arg++)
        trial->args[arg] =
            trial->args[arg] ? copy_of(trial, trial->args[arg])->bytes : launch->args[arg];
    return true;
}

static void trial_free(Trial *trial) {
    for (size_t i = 0; i < trial->copies.count; i++)
        free(trial->copies.items[i].block);
    free(trial->copies.items);
    free(trial->args);
    free(trial->scratch);
}

// Sets `seconds` to the mean of so many launches. False if the kernel refuses its data.
static bool run_round(const Trial *trial, size_t launches, double *seconds) {
    for (size_t i = 0; i < trial->copies.count; i++)
        if (trial->copies.items[i].is_read && trial->copies.items[i].is_written)
            fill(&trial->copies.items[i]);

    const TeamWork *work = trial->work;
    double start = clock_seconds();
    for (size_t launch = 0; launch < launches; launch++)
        for (uint32_t block = 0; block < work->block_count; block++)
            if (work->run_block(work->kernel, trial->args, trial->scratch, block) != 0)
                return false;
    *seconds = (clock_seconds() - start) / (double)launches;
    return true;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// The median round, after one launch that warms the caches.
static bool trial_time(const Trial *trial, double *seconds) {
    double deadline = clock_seconds() + LONGEST_TIMING, first;
    if (!run_round(trial, 1, &first))
        return false;
    size_t launches = 1;
    if (!trial->in_place)
        launches += (size_t)(SHORTEST_ROUND / MAX(first, SHORTEST_ROUND / MOST_LAUNCHES));

    double rounds[ROUNDS];
    size_t count = 0;
    do {
        if (!run_round(trial, launches, &rounds[count++]))
            return false;
    } while (count < ROUNDS && clock_seconds() < deadline);
    array_sort(rounds, count, sizeof *rounds, ascending);
    *seconds = rounds[(count - 1) / 2];
    return true;
}

// A static kernel has the name of its file. The fallback gets one in the form of a dynamic
// kernel's.
static char *kernel_name(const Launch *launch, const char *call) {
    if (!launch->binary)
        return string_format("%s_%016" PRIx64, launch->call->type, map_hash(call, strlen(call)));
    const char *file = path_name(launch->binary);
    return string_format("%.*s", (int)strcspn(file, "."), file);
}

// Data that the kernel refuses is for the launch itself to report; a later one may have better.
static bool time_and_write(OpTrace *trace, const Launch *launch, BasicInfo *info, void **is_timed,
                           Error *error) {
    Trial trial = {launch->work};
    bool ok = trial_make(&trial, launch, error);
    bool ran = ok && trial_time(&trial, &info->seconds);
    trial_free(&trial);
    if (!ok)
        return error_at(error, "call %.200s", launch->name);
    if (!ran)
        return true;

    *is_timed = trace;
    return basic_info_write(info, trace->folder, error);
}

bool op_trace_add(OpTrace *trace, const Launch *launch, const char *parent, Error *error) {
    if (!trace->folder)
        trace->folder = basic_info_folder(parent);
    Strings calls = {0};
    basic_info_add_call(&calls, launch->call);
    char *name = kernel_name(launch, calls.items[0]);
    char *key = string_format("%s %s", name, calls.items[0]);

    BasicInfo info = {.name = name,
                      .type = launch->call->type,
                      .calls = &calls,
                      .block_count = launch->block_count,
                      .device = trace->device,
                      .number = launch->task};
    void **is_timed = map_place(&trace->timed, key, strlen(key));
    bool ok = *is_timed || time_and_write(trace, launch, &info, is_timed, error);

    free(key);
    free(name);
    strings_free(&calls);
    return ok;
}

void op_trace_free(OpTrace *trace) {
    free(trace->folder);
    map_free(&trace->timed);
    *trace = (OpTrace){.device = trace->device};
}
