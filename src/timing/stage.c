#include "timing/stage.h"

#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, LINE = 64 };
// Beyond any cache.
enum { RING_LARGEST = 256 << 20 };
// Of the warm tensors that are copied into huge pages.
enum { WARM_LARGEST = 32 << 20 };
// Repeated, this byte is an ordinary positive number of every floating type.
enum { RING_FILLING = 0x3f };

static size_t whole_lines(size_t size) {
    return (size + LINE - 1) / LINE * LINE;
}

static size_t mapped_size(size_t size) {
    return size + (size_t)2 * HUGE_PAGE;
}

// Empty if it cannot be had.
static HugeBlock map_huge(size_t size) {
    char *mapping =
        mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return (HugeBlock){0};
    madvise(mapping, mapped_size(size), MADV_HUGEPAGE);
    return (HugeBlock){mapping + -(uintptr_t)mapping % HUGE_PAGE, size, mapping};
}

static void unmap_huge(HugeBlock *block) {
    if (block->mapping)
        munmap(block->mapping, mapped_size(block->size));
    *block = (HugeBlock){0};
}

void ring_make(Ring *ring, double weight_bytes) {
    *ring = map_huge(whole_lines((size_t)MIN(weight_bytes, RING_LARGEST)));
    if (ring->bytes)
        memset(ring->bytes, RING_FILLING, ring->size);
}

void ring_free(Ring *ring) {
    unmap_huge(ring);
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
    char *place = stage->warm.bytes;
    for (size_t i = 0; place && i < count; i++) {
        if (is_moving(stage, i) || !stage->args[i])
            continue;
        stage->args[i] = memcpy(place, stage->args[i], tensors[i].size);
        place += whole_lines(tensors[i].size);
    }
}

// Leaves as much of the ring in the caches as a running network would.
static void pass_through(const Ring *ring) {
    const volatile char *bytes = ring->bytes;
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
        stage->args[place] = stage->ring->bytes + stage->next;
        stage->next += size;
    }
    return stage->args;
}

void stage_free(Stage *stage) {
    unmap_huge(&stage->warm);
    free(stage->args);
}
