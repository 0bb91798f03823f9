#include "driver/cores.h"

#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>

// A count of 0 says nothing.
static bool exceeds(int64_t count, int64_t other) {
    return other > 0 && count > other;
}

static char *describe(const Call *call, const Backend *backend) {
    return string_format("%" PRId64 " cube and %" PRId64 " vector cores, but %s has %" PRId64
                         " and %" PRId64,
                         call->cube_cores, call->vector_cores, backend->device, backend->cube_cores,
                         backend->vector_cores);
}

static void refuse(Plan *plan, Item *item) {
    char *counts = describe(&item->source->call, plan->backend);
    char *reason = string_format("dumped with %s; name the dump's own chip with -v", counts);
    item_leave_out(item, &plan->arena, OUTCOME_INVALID, reason);
    free(reason);
    free(counts);
}

static void warn_of_fewer(const Backend *backend, const ScanCall *example, size_t count) {
    char *counts = describe(&example->call, backend);
    log_warning("kernels for fewer cores miss on the whole chip (%s): %s was dumped with %s",
                units_count(count, "call").text, example->paths[0], counts);
    free(counts);
}

void cores_review(Plan *plan) {
    const Backend *chip = plan->backend;
    const ScanCall *limited = NULL;
    size_t limited_count = 0;
    for (size_t i = 0; i < plan->items.count; i++) {
        Item *item = &plan->items.items[i];
        const Call *call = &item->source->call;
        if (item->omission != OUTCOME_PLANNED || !call->has_platform)
            continue;

        if (exceeds(call->cube_cores, chip->cube_cores) ||
            exceeds(call->vector_cores, chip->vector_cores)) {
            refuse(plan, item);
        } else if (exceeds(chip->cube_cores, call->cube_cores) ||
                   exceeds(chip->vector_cores, call->vector_cores)) {
            limited_count += limited != item->source; // twins lie together
            limited = item->source;
        }
    }
    if (limited)
        warn_of_fewer(chip, limited, limited_count);
}
