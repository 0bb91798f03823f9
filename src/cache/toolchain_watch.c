#include "cache/toolchain_watch.h"

#include "base/interrupt.h"

static Digest take_stamps(const ToolchainWatch *watch) {
    Cache none = {0};
    Fingerprint fingerprint = fingerprint_start(&none);
    fingerprint.by_stamp = true;
    watch->list(watch->toolchain, &fingerprint);
    return fingerprint_finish(&fingerprint);
}

static bool looks_the_same(const ToolchainWatch *watch) {
    Digest stamps = take_stamps(watch);
    return digest_compare(&stamps, &watch->stamps) == 0;
}

void toolchain_watch_start(ToolchainWatch *watch, ToolchainLister *list, const void *toolchain) {
    *watch = (ToolchainWatch){list, toolchain, .mutex = PTHREAD_MUTEX_INITIALIZER};
    watch->stamps = take_stamps(watch);
}

bool toolchain_watch_check(ToolchainWatch *watch, Error *error) {
    size_t begun_before = watch->begun;
    pthread_mutex_lock(&watch->mutex);
    if (!watch->changed && watch->begun == begun_before) {
        watch->begun++;
        // A look can miss a folder for want of descriptors, and stamps never change back.
        watch->changed = !looks_the_same(watch);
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
