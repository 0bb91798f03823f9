// The rows of a CSV file in UTF-8, with any line ending, as libcsv reads them. It streams.
#pragma once

#include "base/text.h"

#include <csv.h>
#include <stdio.h>

enum { SHEET_LONGEST_ROW = 1 << 18 };

typedef struct {
    Text row;               // as it is in the file
    size_t line, last_line; // where the row starts and ends, from 1
    bool is_unended;        // the file ends in this row
    bool is_unclosed;       // and does so within quotes
    Text cells;             // each with its NUL
    ARRAY(size_t) starts;   // of each cell, in `cells`
    bool failed;            // the rows ended early
    Error error;            // why they did

    FILE *file;
    struct csv_parser parser;
    bool is_complete;  // libcsv has seen the end of the row
    bool after_return; // the last line ended in CR, so an LF ends no other
    size_t lines_read; // so far
} Sheet;

// Close the sheet only if this succeeds.
bool sheet_open(Sheet *sheet, const char *path, char delimiter, Error *error);
void sheet_close(Sheet *sheet);
// Moves to the next row that is not blank. False at the end, or if `failed`.
bool sheet_next(Sheet *sheet);
// Unquoted and trimmed; empty beyond the end of the row.
const char *sheet_cell(const Sheet *sheet, size_t place);
