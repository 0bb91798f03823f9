// Numbers as profilers and spreadsheets write them: `1892.92`, `1892,92`, `1,892.92`, `1.89E+03`.
// None is negative.
#pragma once

#include "base/error.h"

typedef enum { NUMBER_DURATION, NUMBER_COUNT } NumberKind;

// '.' or ',' if the cell shows which is the decimal mark, and 0 if not, as with `1,892`.
char number_decimal_mark(const char *cell);
// Where a cell can be read in two ways, its mark must be the file's decimal mark.
bool number_read(const char *cell, NumberKind kind, char file_mark, double *number, Error *error);
