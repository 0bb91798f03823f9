#include "cli/commands/profile_input.h"

#include "base/log.h"
#include "base/units.h"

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

static bool check_options(const Options *options, Error *error) {
    if (options->hot_share >= 0 && !(options->profile && *options->profile))
        return error_set(error, ERROR_USAGE, "--hot needs --profile PATH, to know what is hot");
    return options->hot_share != 0 ||
           error_set(error, ERROR_USAGE, "--hot 0 would build nothing; try --hot 90");
}

static bool match(HotSpots *spots, const Profile *profile, const Scan *scan, const Options *options,
                  Error *error) {
    hot_spots_find(spots, profile, scan);
    if (spots->matched_microseconds <= 0)
        return error_set(error, ERROR_FAILED, "no timed kernel of %s has the %s of any dump",
                         options->profile, profile->has_shapes ? "type and shapes" : "type");
    log_note("the profile matches %zu of %s, with %.1f%% of its time", spots->matched_count,
             units_count(scan->calls.count, "call").text,
             100 * spots->matched_microseconds / profile->microseconds);
    if (options->hot_share > 0) {
        hot_spots_choose(spots, scan, &options->excluded_types, options->hot_share);
        log_note("--hot %g keeps %s", options->hot_share,
                 units_count(spots->hot_count, "call").text);
    }
    return true;
}

bool profile_weigh(HotSpots *spots, const Scan *scan, const Options *options, bool needed,
                   Error *error) {
    *spots = (HotSpots){0};
    if (!check_options(options, error))
        return false;
    if (!options->profile || !*options->profile || scan->calls.count == 0)
        return true;
    Profile profile;
    bool ok = profile_load(&profile, options->profile, error);
    if (ok && !match(spots, &profile, scan, options, error)) {
        ok = !needed;
        if (ok)
            log_warning("%s", error->message);
    }
    profile_free(&profile);
    return ok;
}
