// Every kernel family in its dynamic form, at every level. cmake/fallback.cmake fills the table.
#pragma once

#include <stdint.h>

typedef int FallbackKernel(const void *tiling, void *const args[], void *scratch, int64_t block);

typedef struct {
    const char *family, *level;
    FallbackKernel *kernel;
} FallbackRow;

// Ends with a NULL family.
extern const FallbackRow fallback_table[];
