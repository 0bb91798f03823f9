#include "formats/profile/sheet.h"

#include "base/file.h"

#include <csv.h>
#include <string.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 20, MOST_LINES_OF_ROW = 8, LANES = 16 };

typedef unsigned char Bytes __attribute__((vector_size(LANES)));

// Profilers write ASCII, so nothing that is read depends on other characters.
static size_t narrow(char *bytes, size_t size, bool big_endian) {
    for (size_t i = 0; i < size / 2; i++) {
        char low = bytes[2 * i + big_endian], high = bytes[2 * i + !big_endian];
        bytes[i] = (char)(high || low & 0x80 ? '?' : low);
    }
    return size / 2;
}

static void refill(Sheet *sheet) {
    Text *window = &sheet->window;
    size_t kept = window->size - sheet->position;
    if (kept > 0)
        memmove(window->bytes, window->bytes + sheet->position, kept);
    window->size = kept;
    sheet->position = 0;
    char *room = text_reserve(window, READ_SIZE + LANES);
    ssize_t size = file_read_some(sheet->descriptor, room, READ_SIZE);
    if (size < 0)
        sheet->failed = !error_system(&sheet->error, "cannot read it");
    sheet->drained = size <= 0;
    if (size > 0)
        window->size += sheet->encoding == ENCODING_BYTES
                            ? (size_t)size
                            : narrow(room, (size_t)size, sheet->encoding == ENCODING_UTF16_BIG);
    memset(window->bytes + window->size, 0, LANES);
}

// Returns the size of the byte order mark.
static off_t detect_encoding(Sheet *sheet) {
    unsigned char head[3] = {0};
    if (pread(sheet->descriptor, head, sizeof head, 0) < 2)
        return 0;
    if ((head[0] == 0xff && head[1] == 0xfe) || (head[0] && !head[1]))
        sheet->encoding = ENCODING_UTF16_LITTLE;
    else if ((head[0] == 0xfe && head[1] == 0xff) || (!head[0] && head[1]))
        sheet->encoding = ENCODING_UTF16_BIG;
    return memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : head[0] >= 0xfe ? 2 : 0;
}

bool sheet_open(Sheet *sheet, const char *path, Error *error) {
    size_t size;
    *sheet = (Sheet){',', .descriptor = file_open_regular(path, &size, error), .next_line = 1};
    if (sheet->descriptor < 0)
        return false;
    lseek(sheet->descriptor, detect_encoding(sheet), SEEK_SET);
    refill(sheet);
    sheet->newline = memchr(sheet->window.bytes, '\n', sheet->window.size) ? '\n' : '\r';
    return true;
}

void sheet_close(Sheet *sheet) {
    close(sheet->descriptor);
    text_free(&sheet->window);
}

// One bit for each of the bytes that is `wanted`.
static unsigned find_all(Bytes bytes, char wanted) {
    Bytes weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    Bytes found = (Bytes)(bytes == (unsigned char)wanted) & weights;
    uint64_t halves[2], sum = 0x0101010101010101;
    memcpy(halves, &found, sizeof halves);
    return (unsigned)(halves[0] * sum >> 56 | halves[1] * sum >> 56 << 8);
}

// Each bit becomes the parity of those up to it.
static unsigned running_parity(unsigned bits) {
    bits ^= bits << 1;
    bits ^= bits << 2;
    bits ^= bits << 4;
    return (bits ^ bits << 8) & 0xffff;
}

// The window is padded, so the last load may run past the row.
void sheet_split(Sheet *sheet) {
    const Span row = sheet->row;
    const char delimiter = sheet->delimiter;
    size_t count = 1;
    unsigned quoted = 0;
    for (size_t at = 0; at < row.size; at += LANES) {
        Bytes bytes;
        memcpy(&bytes, row.bytes + at, LANES);
        unsigned within = (1U << MIN(row.size - at, LANES)) - 1;
        quoted = running_parity((find_all(bytes, '"') & within) ^ quoted >> (LANES - 1));
        for (unsigned ends = find_all(bytes, delimiter) & within & ~quoted; ends;
             ends &= ends - 1) {
            sheet->starts[MIN(count, SHEET_MOST_COLUMNS + 1)] =
                (uint32_t)(at + (size_t)__builtin_ctz(ends) + 1);
            count++;
        }
    }
    sheet->starts[MIN(count, SHEET_MOST_COLUMNS + 1)] = (uint32_t)row.size + 1;
    sheet->cell_count = count;
    sheet->is_unclosed = quoted >> (LANES - 1);
}

// Makes the row of this many lines, and returns its size with the line ending.
static size_t take_lines(Sheet *sheet, size_t count) {
    const char *start = sheet->window.bytes + sheet->position;
    size_t left = sheet->window.size - sheet->position, whole = 0, size = 0;
    for (; count > 0 && whole < left; count--) {
        const char *end = memchr(start + whole, sheet->newline, left - whole);
        size = end ? (size_t)(end - start) : left;
        whole = MIN(size + 1, left);
    }
    sheet->is_unended = size == left;
    while (size > 0 && start[size - 1] == '\r')
        size--;
    sheet->row = (Span){start, size};
    sheet_split(sheet);
    return whole;
}

// A quoted cell may hold line breaks. A stray quote must not swallow the rows after it, and shows
// in that the lines together lack the number of cells of the row before.
static size_t count_lines_of_row(Sheet *sheet, size_t usual_cells) {
    for (size_t count = 2; count <= MOST_LINES_OF_ROW; count++) {
        take_lines(sheet, count);
        if (!sheet->is_unclosed)
            return usual_cells <= 1 || sheet->cell_count == usual_cells ? count : 1;
    }
    return 1;
}

bool sheet_next(Sheet *sheet) {
    while (!sheet->drained && sheet->window.size - sheet->position <= SHEET_LONGEST_ROW)
        refill(sheet);
    if (sheet->failed || sheet->position == sheet->window.size)
        return false;
    size_t usual_cells = sheet->cell_count, lines = 1, size = take_lines(sheet, 1);
    if (sheet->is_unclosed) {
        lines = count_lines_of_row(sheet, usual_cells);
        size = take_lines(sheet, lines);
    }
    sheet->line = sheet->next_line;
    sheet->next_line += lines;
    sheet->position += size;
    if (size > SHEET_LONGEST_ROW)
        sheet->failed = !error_set(&sheet->error, ERROR_INVALID, "line %zu is longer than %d bytes",
                                   sheet->line, SHEET_LONGEST_ROW);
    return !sheet->failed;
}

static void add_cell(void *cell, size_t size, void *cells) {
    strings_add(cells, size > 0 ? string_trim(cell) : "");
}

void sheet_decode(const Sheet *sheet, Strings *cells) {
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)sheet->delimiter);
    csv_parse(&parser, sheet->row.bytes, sheet->row.size, add_cell, NULL, cells);
    csv_fini(&parser, add_cell, NULL, cells);
    csv_free(&parser);
}
