// The instruction-set levels that host kernels are built for. A level's name is the SOC of its
// packages.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    const char *machine; // as `uname -m` and compilers' target triples spell it
    const char *flags;   // for the C compiler, separated by spaces
    int lanes;           // floats in a vector
    int registers;       // vector registers
} Target;

// Best first.
extern const Target targets[];
extern const size_t target_count;

// NULL for an unknown name.
const Target *target_find(const char *name);
// The best that this machine runs, or NULL.
const Target *target_best(void);
bool target_runs_here(const Target *target);
