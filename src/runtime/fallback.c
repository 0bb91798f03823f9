#include "runtime/fallback.h"

static FallbackKernel *find_kernel(const char *family, const Target *target) {
    for (const FallbackRow *row = fallback_table; row->family; row++)
        if (string_equal(row->family, family) && string_equal(row->level, target->name))
            return row->kernel;
    return NULL;
}

const Target *fallback_level(void) {
    for (const Target *level = targets; level < targets + target_count; level++)
        if (target_runs_here(level) && find_kernel(fallback_table->family, level))
            return level;
    return NULL;
}

bool fallback_prepare(Fallback *fallback, const Call *call, const Target *target,
                      const Settings *choices, Error *error) {
    Lowering *lowering = &fallback->lowering;
    if (!lowering_run(lowering, call, target, choices, error))
        return false;
    fallback->kernels =
        arena_allocate(&lowering->arena, lowering->parts.count, sizeof *fallback->kernels);
    for (size_t i = 0; i < lowering->parts.count; i++) {
        fallback->kernels[i] = find_kernel(lowering->parts.items[i].family, target);
        if (!fallback->kernels[i])
            return error_set(error, ERROR_UNSUPPORTED,
                             "the library was built without a fallback for %s", target->name);
    }
    return true;
}

int fallback_run(const Fallback *fallback, void *const args[], void *scratch, uint32_t block) {
    int64_t rest = block;
    for (size_t i = 0; i < fallback->lowering.parts.count; i++) {
        const Part *part = &fallback->lowering.parts.items[i];
        if (rest < part->blocks)
            return fallback->kernels[i](part->tiling, args, scratch, rest);
        rest -= part->blocks;
    }
    return 0;
}

void fallback_free(Fallback *fallback) {
    lowering_free(&fallback->lowering);
}
