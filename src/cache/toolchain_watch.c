#include "cache/toolchain_watch.h"

#include "base/interrupt.h"

static Digest take_stamps(const ToolchainWatch *watch, Stamping stamping, Notices *notices) {
    Cache none = {0};
    Fingerprint fingerprint = {.cache = &none, .stamping = stamping, .notices = notices};
    watch->list(watch->toolchain, &fingerprint);
    return fingerprint_finish(&fingerprint);
}

static Digest look_at_every_file(ToolchainWatch *watch) {
    watch->roots = take_stamps(watch, STAMP_ROOTS, NULL);
    notices_begin_round(&watch->notices);
    Digest stamps = take_stamps(watch, STAMP_FILES, &watch->notices);
    notices_end_round(&watch->notices);
    return stamps;
}

static bool is_surely_untouched(const ToolchainWatch *watch) {
    if (!notices_all_quiet(&watch->notices))
        return false;
    Digest roots = take_stamps(watch, STAMP_ROOTS, NULL);
    return digest_compare(&roots, &watch->roots) == 0;
}

static bool looks_the_same(ToolchainWatch *watch) {
    Digest stamps = look_at_every_file(watch);
    return digest_compare(&stamps, &watch->stamps) == 0;
}

void toolchain_watch_start(ToolchainWatch *watch, ToolchainLister *list, const void *toolchain) {
    *watch = (ToolchainWatch){list, toolchain, .mutex = PTHREAD_MUTEX_INITIALIZER};
    notices_open(&watch->notices);
    watch->stamps = look_at_every_file(watch);
}

void toolchain_watch_stop(ToolchainWatch *watch) {
    if (watch->list)
        notices_close(&watch->notices);
}

bool toolchain_watch_check(ToolchainWatch *watch, Error *error) {
    size_t begun_before = watch->begun;
    pthread_mutex_lock(&watch->mutex);
    if (!watch->changed && watch->begun == begun_before) {
        watch->begun++;
        // A look can miss a folder for want of descriptors, and stamps never change back.
        watch->changed = !is_surely_untouched(watch) && !looks_the_same(watch);
        if (watch->changed)
            watch->changed = !looks_the_same(watch);
    }
    bool changed = watch->changed;
    pthread_mutex_unlock(&watch->mutex);

    if (changed && interrupt_check(error))
        return toolchain_changed(error);
    return !changed;
}

bool toolchain_changed(Error *error) {
    return error_set(
        error, ERROR_MACHINE,
        "no package: the compiler or its files changed during the build; run it again");
}
