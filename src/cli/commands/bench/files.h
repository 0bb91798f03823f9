// What `bench` leaves on disk: the folder that `msprof op` would, and a picture of the roofline.
#pragma once

#include "analysis/bench/bench.h"

// Makes a new `OPPROF_*` in `parent`. Returns its path, which the caller frees, or NULL.
char *bench_files_write(const Bench *bench, const char *parent, Error *error);

// In picture.c.
void bench_draw(const Bench *bench, Text *svg);
