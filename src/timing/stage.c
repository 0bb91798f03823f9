#include "timing/stage.h"

#include <string.h>

enum { LINE = 64 };
// Beyond any cache.
enum { RING_LARGEST = 256 << 20 };
// Of the warm tensors that are copied into huge pages.
enum { WARM_LARGEST = 32 << 20 };
// Repeated, this byte is an ordinary positive number of every floating type.
enum { RING_FILLING = 0x3f };

static size_t whole_lines(size_t size) {
    return (size + LINE - 1) / LINE * LINE;
}

// Whole huge pages, or nothing if they cannot be had.
static Block map_huge(size_t size) {
    Block block = {0};
    block_map(&block, (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE);
    return block;
}

void ring_make(Ring *ring, double weight_bytes) {
    size_t size = whole_lines((size_t)MIN(weight_bytes, RING_LARGEST));
    *ring = (Ring){map_huge(size)};
    if (!ring->memory.start)
        return;
    ring->size = size;
    memset(ring->memory.start, RING_FILLING, size);
}

void ring_free(Ring *ring) {
    block_free(&ring->memory);
    ring->size = 0;
}

// Wide integers may be indices, for which the ring's filling will not do.
static bool fits_ring(const WorkloadTensor *tensor, const Ring *ring) {
    bool is_data = dtype_is_float(tensor->dtype) || tensor->dtype == DTYPE_INT8;
    return is_data && !tensor->is_result && tensor->size > 0 && tensor->size <= ring->size;
}

static bool is_moving(const Stage *stage, size_t place) {
    return place < 64 && stage->moving >> place & 1;
}

// In small pages, which sets of a cache a tensor crowds is a matter of luck, and so is its speed.
static void gather_warm(Stage *stage) {
    const WorkloadTensor *tensors = stage->workload->tensors.items;
    size_t count = stage->workload->tensors.count, size = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_moving(stage, i))
            size += whole_lines(tensors[i].size);

    if (size <= WARM_LARGEST)
        stage->warm = map_huge(size);
    char *place = stage->warm.start;
    for (size_t i = 0; place && i < count; i++) {
        if (is_moving(stage, i) || !stage->args[i])
            continue;
        stage->args[i] = memcpy(place, stage->args[i], tensors[i].size);
        place += whole_lines(tensors[i].size);
    }
}

// Leaves as much of the ring in the caches as a running network would.
static void pass_through(const Ring *ring) {
    const volatile char *bytes = ring->memory.start;
    for (size_t at = 0; at < ring->size; at += LINE)
        (void)bytes[at];
}

Stage stage_make(const WorkloadFrame *frame, const Ring *ring, uint64_t cold_inputs) {
    const Workload *workload = frame->workload;
    Stage stage = {.workload = workload,
                   .ring = ring,
                   .args = memory_allocate(workload->tensors.count, sizeof *stage.args)};
    for (size_t i = 0; i < workload->tensors.count; i++) {
        stage.args[i] = frame->args[i];
        if (i < 64 && cold_inputs >> i & 1 && fits_ring(&workload->tensors.items[i], ring))
            stage.moving |= UINT64_C(1) << i;
    }

    if (stage.moving)
        pass_through(ring);
    gather_warm(&stage);
    return stage;
}

void *const *stage_next(Stage *stage) {
    for (uint64_t left = stage->moving; left; left &= left - 1) {
        int place = __builtin_ctzll(left);
        size_t size = whole_lines(stage->workload->tensors.items[place].size);
        if (size > stage->ring->size - stage->next)
            stage->next = 0;
        stage->args[place] = stage->ring->memory.start + stage->next;
        stage->next += size;
    }
    return stage->args;
}

void stage_free(Stage *stage) {
    block_free(&stage->warm);
    free(stage->args);
}
