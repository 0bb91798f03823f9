#include "formats/profile/sheet.h"

#include "base/encoding.h"
#include "base/file.h"

bool sheet_open(Sheet *sheet, const char *path, char delimiter, Error *error) {
    int descriptor = file_open_regular(path, NULL, error);
    if (descriptor < 0)
        return false;
    *sheet = (Sheet){.file = fdopen(descriptor, "r")};
    if (!sheet->file)
        memory_exhausted();

    csv_init(&sheet->parser, CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&sheet->parser, (unsigned char)delimiter);
    csv_set_blk_size(&sheet->parser, SHEET_LONGEST_ROW); // or a long cell is copied many times
    text_reserve(&sheet->row, SHEET_LONGEST_ROW);
    return true;
}

void sheet_close(Sheet *sheet) {
    fclose(sheet->file);
    csv_free(&sheet->parser);
    text_free(&sheet->row);
    text_free(&sheet->cells);
    free(sheet->starts.items);
}

static void add_cell(void *cell, size_t size, void *context) {
    Sheet *sheet = context;
    ARRAY_PUSH(&sheet->starts, sheet->cells.size);
    text_add(&sheet->cells, size > 0 ? string_trim(cell) : "");
    sheet->cells.size++;
}

static void end_row(int terminator, void *sheet) {
    (void)terminator;
    ((Sheet *)sheet)->is_complete = true;
}

static void parse(Sheet *sheet, const char *bytes, size_t size) {
    if (csv_parse(&sheet->parser, bytes, size, add_cell, end_row, sheet) < size)
        memory_exhausted();
}

// libcsv gets a line at a time, so that it ends one row at most.
static void parse_line(Sheet *sheet) {
    char *line = sheet->row.bytes + sheet->row.size;
    size_t size = 0, room = SHEET_LONGEST_ROW - sheet->row.size;
    int byte = 0;
    while (byte != '\n' && byte != '\r' && size < room &&
           (byte = getc_unlocked(sheet->file)) != EOF)
        line[size++] = (char)byte;
    line[size] = '\0';
    sheet->row.size += size;

    size_t mark = sheet->lines_read == 0 ? encoding_mark_size(line, size) : 0;
    parse(sheet, line + mark, size - mark);
    if (size > 0 && !(sheet->after_return && *line == '\n'))
        sheet->last_line = ++sheet->lines_read;
    sheet->after_return = byte == '\r';
    sheet->is_unended = byte == EOF;
}

static void parse_row(Sheet *sheet) {
    sheet->row.size = sheet->cells.size = sheet->starts.count = 0;
    sheet->line = sheet->lines_read + 1;
    sheet->is_complete = false;
    while (!sheet->is_complete && !sheet->is_unended && sheet->row.size < SHEET_LONGEST_ROW)
        parse_line(sheet);

    if (ferror(sheet->file)) {
        sheet->failed = !error_system(&sheet->error, "cannot read it");
    } else if (sheet->is_unended) {
        parse(sheet, "\n", 1);
        sheet->is_unclosed = !sheet->is_complete;
    } else if (!sheet->is_complete) {
        sheet->failed = !error_set(&sheet->error, ERROR_INVALID,
                                   "line %zu is longer than %d bytes, or a quote is not closed",
                                   sheet->line, SHEET_LONGEST_ROW);
    }
}

bool sheet_next(Sheet *sheet) {
    while (!sheet->failed && !sheet->is_unended) {
        parse_row(sheet);
        if (sheet->starts.count > 0 || sheet->is_unclosed)
            return !sheet->failed;
    }
    return false;
}

const char *sheet_cell(const Sheet *sheet, size_t place) {
    return place < sheet->starts.count ? sheet->cells.bytes + sheet->starts.items[place] : "";
}
