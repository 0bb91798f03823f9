#include "driver/inputs.h"

#include "base/log.h"
#include "base/units.h"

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

bool inputs_scan(const Inputs *inputs, Scan *scan, Error *error) {
    *scan = (Scan){0};
    if (inputs->folders->count == 0)
        return error_set(error, ERROR_USAGE,
                         "name the folder of dumps with -p DIR; --help says more");
    if (!scan_run(scan, inputs->folders, inputs->threads, error))
        return false;
    for (size_t i = 0; i < scan->problems.count; i++)
        log_warning("%s", scan->problems.items[i]);
    for (size_t i = 0; i < inputs->excluded_types->count; i++)
        check_excluded(scan, inputs->excluded_types->items[i]);
    return true;
}

bool profile_load(Profile *profile, const char *path, Error *error) {
    bool ok = profile_read(profile, path, error);
    for (size_t i = 0; i < profile->problems.count; i++)
        log_warning("%s", profile->problems.items[i]);
    for (size_t i = 0; i < profile->notes.count; i++)
        log_note("%s", profile->notes.items[i]);
    for (size_t i = 0; i < profile->files.count; i++)
        log_info("counted %s", profile->files.items[i]);
    if (ok && !profile->has_shapes)
        log_note("%s has no shapes, so it tells calls apart only by type%s", path,
                 profile->types_guessed ? ", which is guessed from kernels' names; profiling "
                                          "level 1 records both"
                                        : "");
    return ok;
}

static bool check_options(const Inputs *inputs, Error *error) {
    if (inputs->hot_share >= 0 && !(inputs->profile && *inputs->profile))
        return error_set(error, ERROR_USAGE, "--hot needs --profile PATH, to know what is hot");
    return inputs->hot_share != 0 ||
           error_set(error, ERROR_USAGE, "--hot 0 would build nothing; try --hot 90");
}

static bool match(HotSpots *spots, const Profile *profile, const Scan *scan, const Inputs *inputs,
                  Error *error) {
    hot_spots_find(spots, profile, scan);
    if (spots->matched_microseconds <= 0)
        return error_set(error, ERROR_FAILED, "no timed kernel of %s has the %s of any dump",
                         inputs->profile, profile->has_shapes ? "type and shapes" : "type");
    log_note("the profile matches %zu of %s, with %.1f%% of its time", spots->matched_count,
             units_count(scan->calls.count, "call").text,
             100 * spots->matched_microseconds / profile->microseconds);
    if (inputs->hot_share > 0) {
        hot_spots_choose(spots, scan, inputs->excluded_types, inputs->chip, inputs->hot_share);
        log_note("--hot %g keeps %s", inputs->hot_share,
                 units_count(spots->hot_count, "call").text);
    }
    return true;
}

bool inputs_weigh(const Inputs *inputs, const Scan *scan, bool needed, HotSpots *spots,
                  Error *error) {
    *spots = (HotSpots){0};
    if (!check_options(inputs, error))
        return false;
    if (!inputs->profile || !*inputs->profile || scan->calls.count == 0)
        return true;
    Profile profile;
    bool ok = profile_load(&profile, inputs->profile, error);
    if (ok && !match(spots, &profile, scan, inputs, error)) {
        ok = !needed;
        if (ok)
            log_warning("%s", error->message);
    }
    profile_free(&profile);
    return ok;
}
