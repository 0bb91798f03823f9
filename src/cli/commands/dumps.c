#include "cli/commands/dumps.h"

#include "base/log.h"

#include <strings.h>

// A type that is absent may just not be in this network; one in the wrong case is surely a slip.
static void check_excluded(const Scan *scan, const char *type) {
    const char *similar = NULL;
    for (size_t i = 0; i < scan->calls.count; i++) {
        const char *present = scan->calls.items[i]->call.type;
        if (string_equal(present, type))
            return;
        if (strcasecmp(present, type) == 0)
            similar = present;
    }
    if (similar)
        log_warning("--exclude %s matches no dump; did you mean %s?", type, similar);
    else
        log_info("--exclude %s matches no dump", type);
}

bool dumps_read(Scan *scan, const Strings *folders, const Options *options, Error *error) {
    *scan = (Scan){0};
    if (folders->count == 0)
        return error_set(error, ERROR_USAGE,
                         "name the folder of dumps with -p DIR; --help says more");
    if (!scan_run(scan, folders, (size_t)options->jobs, error))
        return false;
    for (size_t i = 0; i < scan->problems.count; i++)
        log_warning("%s", scan->problems.items[i]);
    for (size_t i = 0; i < options->excluded_types.count; i++)
        check_excluded(scan, options->excluded_types.items[i]);
    return true;
}
