#include "driver/rebuild.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/units.h"
#include "driver/compile_log.h"

static bool add_dump(Plan *plan, Backend *backend, const ScanCall *source, Error *error) {
    const char *object = source->notes.bin_info;
    if (!object)
        return error_set(error, ERROR_INVALID,
                         "there is no bin_info to name the kernel that ran; use the dumps in a "
                         "<pid>_debug folder, or -k");

    Item item = {source};
    if (!backend->rebuilder->find_object(backend, object, &source->call, &item.request, error))
        return error_at(error, "bin_info");
    ARRAY_PUSH(&plan->items, item);
    return true;
}

static bool add_dumps(Plan *plan, Backend *backend, Error *error) {
    const Scan *scan = plan->scan;
    size_t unusable = scan->problems.count;
    for (size_t i = 0; i < scan->calls.count && !interrupt_pending(); i++) {
        const ScanCall *source = scan->calls.items[i];
        if (strings_contain(plan->options.excluded_types, source->call.type))
            continue;
        if (!add_dump(plan, backend, source, error)) {
            log_error("%s: %s", source->paths[0], error->message);
            unusable++;
        }
    }

    if (unusable > 0)
        return error_set(error, ERROR_FAILED, "no package: %s cannot be used",
                         units_count(unusable, "dump").text);
    if (plan->items.count == 0)
        return error_set(error, ERROR_FAILED, "no package: %s",
                         scan->calls.count > 0 ? "every call is excluded"
                                               : "there is no .json file under -p");
    return interrupt_check(error);
}

bool rebuild_plan(Plan *plan, Backend *backend, const char *name, Error *error) {
    if (name) {
        Item item = {0};
        if (!backend->rebuilder->find_name(backend, name, &item.request, error))
            return error_at(error, "-k");
        ARRAY_PUSH(&plan->items, item);
    } else if (!add_dumps(plan, backend, error)) {
        return false;
    }
    plan_give_jobs(plan);
    return true;
}

bool rebuild_conclude(const Build *build, const Destination *destination, Error *error) {
    const Plan *plan = build->plan;
    bool logged = compile_log_write(build, destination, error);
    if (!logged && !interrupt_pending())
        log_error("%s", error->message);
    for (size_t i = 0; i < plan->jobs.count; i++) {
        const Job *job = plan->jobs.items[i];
        if (job->reason)
            log_error("%s: %s", job->recipe.name, job->reason);
    }

    size_t failed = plan_count_jobs(plan, OUTCOME_FAILED);
    if (failed > 0)
        return error_set(error, ERROR_FAILED, "no package: %zu of %s failed; see %s_compile_log/",
                         failed, units_count(plan->jobs.count, "kernel").text, destination->name);
    if (!logged)
        return error_set(error, ERROR_FAILED, "no package: %s's files were not kept",
                         build->backend->program);
    return true;
}
