// Which column of a profile's CSV is which. Their names, order and presence vary by version.
#pragma once

#include "formats/profile/sheet.h"

typedef enum {
    COLUMN_TYPE,
    COLUMN_NAME,
    COLUMN_CORE,
    COLUMN_DEVICE,
    COLUMN_START,
    COLUMN_DURATION, // of all the row's calls, if it has a count
    COLUMN_CALLS,
    COLUMN_SHORTEST, // of those calls
    COLUMN_LONGEST,
    COLUMN_STATE,
    COLUMN_BENCHED_CALL,
    COLUMN_INPUT_SHAPES,
    COLUMN_INPUT_DTYPES,
    COLUMN_INPUT_FORMATS,
    COLUMN_OUTPUT_SHAPES,
    COLUMN_OUTPUT_DTYPES,
    COLUMN_OUTPUT_FORMATS,
    COLUMN_COUNT,
} Column;

typedef struct {
    int places[COLUMN_COUNT]; // -1 for one that the file lacks
    size_t width;             // all cells, known or not
    size_t least_width;       // up to the last known one
    double unit;              // of durations, in microseconds
    bool is_basic_info;       // of `msprof op`: names are symbols, and there is no type
} Header;

// Opens the sheet with the delimiter that gives a header, and moves past that and any title.
// Close the sheet only if this succeeds.
bool header_open(Header *header, Sheet *sheet, const char *path, Error *error);
