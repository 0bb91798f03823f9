// Notices a toolchain that is changed while it is in use. Files count by inode, size and times, so
// a look reads none of them, and a change that was undone is noticed too. While the kernel has
// no notice of a change, a look does not even list them.
#pragma once

#include "cache/fingerprint.h"
#include "cache/notices.h"

typedef void ToolchainLister(const void *toolchain, Fingerprint *fingerprint);

typedef struct {
    ToolchainLister *list;
    const void *toolchain;
    Digest stamps;         // at the start
    atomic_size_t begun;   // the number of looks
    pthread_mutex_t mutex; // held for a look, and for the rest
    bool changed;
    Notices notices;
    Digest roots; // where the paths led at the last look at every file
} ToolchainWatch;

void toolchain_watch_start(ToolchainWatch *watch, ToolchainLister *list, const void *toolchain);
// Releases it; later checks look at every file. Does nothing to a zeroed watch.
void toolchain_watch_stop(ToolchainWatch *watch);
// Fails unless the toolchain has stayed the same from the start until this call. Threads that call
// together share one look.
bool toolchain_watch_check(ToolchainWatch *watch, Error *error);
// The error of a failed check.
bool toolchain_changed(Error *error);
