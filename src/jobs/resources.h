// The memory and processors that this process may really use, which in a container are far fewer
// than the machine's. Reads control groups of both versions.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t free_memory;   // of the machine; UINT64_MAX if not known
    uint64_t cgroup_memory; // left below the tightest limit; UINT64_MAX if there is none
    size_t cgroup_cpus;     // the tightest quota, rounded up; SIZE_MAX if there is none
} Resources;

// Under a limit on address space, keeps malloc from reserving 64 MiB of it for each thread. Call it
// before any thread starts.
void resources_spare_address_space(void);

// `root` goes before /proc and /sys: "" for the real ones.
Resources resources_read(const char *root);
