#include "graph/memory/slots.h"

#include "graph/graph.h"
#include "graph/memory/heap.h"

#include <string.h>

enum { MOST_TRIES = 8 }; // among the vacant slots, which keeps planning linear

// A slot that fits comes first, and then the one that is nearest in size.
static bool suits_better(int64_t slot, int64_t other, int64_t size) {
    if (slot >= size)
        return other < size || slot < other;
    return slot > other;
}

Tenancy slots_take(Slots *slots, int64_t size) {
    if (slots->vacant.count == 0) {
        ARRAY_PUSH(&slots->vacant, slots->ends.count);
        ARRAY_PUSH(&slots->ends, 0);
    }

    int64_t *sizes = slots->ends.items;
    size_t *vacant = slots->vacant.items, last = --slots->vacant.count, best = last;
    for (size_t i = last; i-- > 0 && last - i < MOST_TRIES;)
        if (suits_better(sizes[vacant[i]], sizes[vacant[best]], size))
            best = i;
    size_t slot = vacant[best];
    memmove(vacant + best, vacant + best + 1, (last - best) * sizeof *vacant);

    sizes[slot] = MAX(sizes[slot], size);
    slots->live = MIN(slots->live + size, LARGEST_HEAP);
    slots->peak = MAX(slots->peak, slots->live);
    return (Tenancy){slot, size};
}

void slots_give(Slots *slots, Tenancy tenancy) {
    slots->live = MAX(slots->live - tenancy.size, 0);
    ARRAY_PUSH(&slots->vacant, tenancy.slot);
}

int64_t slots_lay_out(Slots *slots) {
    int64_t end = 0;
    for (size_t i = 0; i < slots->ends.count; i++) {
        end = MIN(end + slots->ends.items[i], LARGEST_HEAP);
        slots->ends.items[i] = end;
    }
    return end;
}

int64_t slots_offset(const Slots *slots, Tenancy tenancy) {
    int64_t start = tenancy.slot > 0 ? slots->ends.items[tenancy.slot - 1] : 0;
    int64_t spare = slots->ends.items[tenancy.slot] - start - tenancy.size;
    return start + spare / 2 / GRAPH_ALIGNMENT * GRAPH_ALIGNMENT;
}

void slots_free(Slots *slots) {
    free(slots->ends.items);
    free(slots->vacant.items);
}
