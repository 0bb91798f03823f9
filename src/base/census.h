// The memory of a whole tree of processes, of which the kernel reports only the largest.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// Seconds between readings, at least. A program that ends sooner is never worth one.
#define CENSUS_PERIOD 0.1

// The resident bytes of a group's leader, its members and their descendants. All threads share one
// recent reading of /proc. 0 if that cannot be read.
uint64_t census_tree_memory(pid_t leader);
