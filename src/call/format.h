// Tensor layouts ("formats"), by the numbers of CANN's graph engine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Only those that the code names; a Format holds any number up to FORMAT_LAST.
typedef enum {
    FORMAT_NCHW = 0,
    FORMAT_NHWC = 1,
    FORMAT_ND = 2,
    FORMAT_NC1HWC0 = 3,
    FORMAT_FRACTAL_Z = 4,
    FORMAT_HWCN = 16,
    FORMAT_FRACTAL_NZ = 29,
    FORMAT_LAST = 54,
} Format;

bool format_parse(const char *name, Format *format);
bool format_from_number(int64_t number, Format *format);
// As dumps spell it.
const char *format_name(Format format);
// Row-major over the logical shape: no blocks and no padding.
bool format_is_plain(Format format);
