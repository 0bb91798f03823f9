// What one core of this machine can do at best: its rate of arithmetic, and of moving bytes.
#pragma once

#include "ops/target.h"

// Working sets of 16 KiB, 64 KiB and so on, to 256 MiB.
enum { ROOFLINE_STEPS = 8 };

typedef struct {
    double operations_per_second; // in float32; a multiply-add is 2
    double bytes_per_second[ROOFLINE_STEPS];
} Roofline;

// With the instructions of `level`, which this machine must run.
Roofline roofline_measure(const Target *level);
// The least time for work that is repeated over a working set of `bytes`.
double roofline_seconds(const Roofline *roofline, double operations, double bytes);
