// The rows of a CSV file, as a profiler wrote it or as a spreadsheet saved it again: UTF-8 or
// UTF-16, any line ending, any delimiter. It streams, in constant memory.
//
// libcsv decodes cells, but costs too much for each of a million rows. So a row is first only
// split, which is enough to see that it repeats an earlier one.
#pragma once

#include "base/text.h"

#include <stdint.h>

enum { SHEET_MOST_COLUMNS = 1024, SHEET_LONGEST_ROW = 1 << 18 };

typedef struct {
    const char *bytes;
    size_t size;
} Span;

typedef struct {
    char delimiter; // may be changed between rows, or before sheet_split()
    Span row;
    size_t line;       // where the row starts, from 1
    bool is_unended;   // the file ends in this row
    bool is_unclosed;  // it has an odd number of quotes
    size_t cell_count; // may exceed SHEET_MOST_COLUMNS
    uint32_t starts[SHEET_MOST_COLUMNS + 2];
    bool failed; // `error` says why the rows ended early
    Error error;

    int descriptor;
    enum { ENCODING_BYTES, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG } encoding;
    char newline;
    Text window;
    size_t position, next_line;
    bool drained;
} Sheet;

// Close the sheet only if this succeeds.
bool sheet_open(Sheet *sheet, const char *path, Error *error);
void sheet_close(Sheet *sheet);
// Moves to the next row and splits it. False at the end, or if `failed`.
bool sheet_next(Sheet *sheet);
void sheet_split(Sheet *sheet);
// Adds the row's cells, unquoted and trimmed.
void sheet_decode(const Sheet *sheet, Strings *cells);

// Undecoded, with the delimiters between them.
static inline Span sheet_cells(const Sheet *sheet, size_t first, size_t last) {
    return (Span){sheet->row.bytes + sheet->starts[first],
                  sheet->starts[last + 1] - sheet->starts[first] - 1};
}
