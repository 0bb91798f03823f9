// Numbers as profilers and spreadsheets write them: `1892.92`, `1892,92`, `1,892.92`, `1.89E+03`.
#pragma once

#include "formats/profile/sheet.h"

// '.' or ',' if the cell shows which is the decimal mark, and 0 if not, as with `1,892`.
char number_decimal_mark(Span cell);
// The other mark may part groups of three digits. Takes no negative number.
bool number_read(Span cell, char decimal_mark, double *number);
