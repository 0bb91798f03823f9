#include "base/interrupt.h"
#include "formats/profile/header.h"
#include "formats/profile/number.h"
#include "formats/profile/readers.h"
#include "formats/profile/signature.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 2000, MOST_NAMED_ROWS = 10, MOST_SPELLINGS = 1 << 16 };

typedef struct {
    Profile *profile;
    Sheet sheet;
    Header header;
    char decimal_mark;
    Map spellings;      // from the undecoded cells of a row to its signature
    Map communications; // those counted so far
    Text key;
} Reader;

static bool is_regular(const Reader *reader) {
    return reader->sheet.cell_count == reader->header.width && !reader->sheet.is_unclosed;
}

static Span raw_cell(const Reader *reader, Column column) {
    int place = reader->header.places[column];
    return place < 0 ? (Span){"", 0} : sheet_cells(&reader->sheet, (size_t)place, (size_t)place);
}

// `1,892` alone could be either, so the first durations vote. If none can, a mark is decimal:
// profilers print three places, and do not group digits.
static char find_decimal_mark(Reader *reader) {
    int points = 0, commas = 0;
    bool has_comma = false;
    for (int row = 0; row < SAMPLE_ROWS && sheet_next(&reader->sheet); row++) {
        if (!is_regular(reader))
            continue;
        Span cell = raw_cell(reader, COLUMN_DURATION);
        char mark = number_decimal_mark(cell);
        points += mark == '.';
        commas += mark == ',';
        has_comma |= memchr(cell.bytes, ',', cell.size) != NULL;
    }
    return commas > points || (points == 0 && has_comma) ? ',' : '.';
}

static void make_key(Reader *reader) {
    Span type = raw_cell(reader, COLUMN_TYPE);
    // Names are many, and matter only where the type may be `N/A`.
    bool is_typed = type.size > 0 && !memchr(type.bytes, '/', type.size) &&
                    (type.size > 2 || *type.bytes != 'N') && *type.bytes != ' ' &&
                    type.bytes[type.size > 1] != '"';
    reader->key.size = 0;
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        if (column > COLUMN_CORE ? column < COLUMN_INPUT_SHAPES : column == COLUMN_NAME && is_typed)
            continue;
        Span cell = raw_cell(reader, column);
        char *end = mempcpy(text_reserve(&reader->key, cell.size + 1), cell.bytes, cell.size);
        *end = '\n';
        reader->key.size += cell.size + 1;
    }
}

// Counts a row that spells its kernel as an earlier one did, without decoding it.
static bool add_familiar_row(Reader *reader) {
    make_key(reader);
    Signature *signature = map_find(&reader->spellings, reader->key.bytes, reader->key.size);
    double duration;
    if (!signature ||
        !number_read(raw_cell(reader, COLUMN_DURATION), reader->decimal_mark, &duration))
        return false;
    profile_count(reader->profile, signature, 1, duration * reader->header.unit);
    return true;
}

static const char *cell_of(const Reader *reader, const Strings *cells, Column column) {
    int place = reader->header.places[column];
    return place >= 0 ? cells->items[place] : NULL;
}

// Where every quote was stripped, the commas of a shape have split its cell.
static void rejoin_shapes(const Reader *reader, Strings *cells, Column column) {
    int place = reader->header.places[column];
    while (place >= 0 && cells->count > reader->header.width) {
        char **cell = &cells->items[place];
        if (!*cell[1] || cell[1][strspn(cell[1], "0123456789;\"")] != '\0')
            return;
        char *joined = string_format("%s,%s", cell[0], cell[1]);
        free(cell[0]);
        free(cell[1]);
        cell[0] = joined;
        memmove(cell + 1, cell + 2, (--cells->count - (size_t)place) * sizeof *cell);
    }
}

static size_t count_filled(const Strings *cells) {
    size_t count = cells->count;
    while (count > 0 && !*cells->items[count - 1])
        count--;
    return count;
}

// Spreadsheets add and drop empty cells at the end of a row.
static bool check_width(const Reader *reader, Strings *cells, Error *error) {
    const Header *header = &reader->header;
    if (reader->sheet.is_unclosed)
        return error_set(error, ERROR_INVALID, "a quote is not closed");
    rejoin_shapes(reader, cells, COLUMN_INPUT_SHAPES);
    rejoin_shapes(reader, cells, COLUMN_OUTPUT_SHAPES);
    bool may_be_cut = reader->sheet.is_unended && cells->count < header->width;
    if (cells->count < header->least_width + may_be_cut || count_filled(cells) > header->width)
        return error_set(error, ERROR_INVALID, "it has %zu cells, and the header has %zu",
                         cells->count, header->width);
    return true;
}

static bool read_amounts(const Reader *reader, const Strings *cells, double *duration,
                         double *calls, Error *error) {
    const char *time = cell_of(reader, cells, COLUMN_DURATION);
    const char *count = cell_of(reader, cells, COLUMN_CALLS);
    if (!number_read((Span){time, strlen(time)}, reader->decimal_mark, duration))
        return error_set(error, ERROR_INVALID, "\"%.40s\" is not a duration", time);
    *calls = 1;
    if (count && !(number_read((Span){count, strlen(count)}, reader->decimal_mark, calls) &&
                   *calls >= 1 && *calls == floor(*calls)))
        return error_set(error, ERROR_INVALID, "\"%.40s\" is not a count", count);
    return true;
}

// The profiler can list a communication twice. A spreadsheet may have rounded the start.
static bool is_repeat(Reader *reader, const Strings *cells) {
    static const Column columns[] = {COLUMN_DEVICE, COLUMN_NAME, COLUMN_START, COLUMN_DURATION};
    if (cell_is_missing(cell_of(reader, cells, COLUMN_START)))
        return false;
    reader->key.size = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const char *cell = cell_of(reader, cells, columns[i]);
        text_format(&reader->key, "%s\n", cell ? cell : "");
    }
    void **place = map_place(&reader->communications, reader->key.bytes, reader->key.size);
    bool seen = *place;
    *place = reader;
    return seen;
}

static Signature *find_signature(const Reader *reader, const Strings *cells, Error *error) {
    const char *of[COLUMN_COUNT];
    for (Column column = 0; column < COLUMN_COUNT; column++)
        of[column] = cell_of(reader, cells, column);
    KernelCells kernel = {
        of[COLUMN_TYPE],
        of[COLUMN_NAME],
        of[COLUMN_CORE],
        {of[COLUMN_INPUT_SHAPES], of[COLUMN_INPUT_DTYPES], of[COLUMN_INPUT_FORMATS]},
        {of[COLUMN_OUTPUT_SHAPES], of[COLUMN_OUTPUT_DTYPES], of[COLUMN_OUTPUT_FORMATS]},
        reader->header.is_basic_info};
    return signature_place(reader->profile, &kernel, error);
}

static bool add_cells(Reader *reader, Strings *cells, Error *error) {
    double duration, calls;
    if (!check_width(reader, cells, error) ||
        !read_amounts(reader, cells, &duration, &calls, error))
        return false;
    Signature *signature = find_signature(reader, cells, error);
    if (!signature)
        return false;
    if (signature->is_communication && is_repeat(reader, cells))
        return true;
    profile_count(reader->profile, signature, (uint64_t)calls, duration * reader->header.unit);
    if (is_regular(reader) && !signature->is_communication &&
        reader->header.places[COLUMN_CALLS] < 0 && reader->spellings.count < MOST_SPELLINGS)
        *map_place(&reader->spellings, reader->key.bytes, reader->key.size) = signature;
    return true;
}

// An empty row, or a sum that someone added below the rest.
static bool is_filler(const Strings *cells) {
    size_t first = 0;
    while (first < cells->count && !*cells->items[first])
        first++;
    return first == cells->count || strcasecmp(cells->items[first], "total") == 0;
}

static bool add_row(Reader *reader, Error *error) {
    if (is_regular(reader) && add_familiar_row(reader))
        return true;
    Strings cells = {0};
    sheet_decode(&reader->sheet, &cells);
    bool ok = is_filler(&cells) || add_cells(reader, &cells, error);
    strings_free(&cells);
    return ok;
}

static void add_rows(Reader *reader, const char *path) {
    Strings *problems = &reader->profile->problems;
    size_t bad_rows = 0;
    Error error;
    while (!interrupt_pending() && sheet_next(&reader->sheet))
        if (!add_row(reader, &error) && ++bad_rows <= MOST_NAMED_ROWS)
            strings_format(problems, "%s: line %zu is left out: %s", path, reader->sheet.line,
                           error.message);
    if (bad_rows > MOST_NAMED_ROWS)
        strings_format(problems, "%s: %zu more rows are left out", path,
                       bad_rows - MOST_NAMED_ROWS);
    if (reader->sheet.failed)
        strings_format(problems, "%s: %s; the rest is left out", path, reader->sheet.error.message);
}

static bool open_at_rows(Reader *reader, const char *path, Error *error) {
    if (!sheet_open(&reader->sheet, path, error))
        return false;
    if (header_find(&reader->header, &reader->sheet, error))
        return true;
    sheet_close(&reader->sheet);
    return error_at(error, "%s", path);
}

bool profile_add_csv(Profile *profile, const char *path, Error *error) {
    Reader reader = {profile};
    if (!open_at_rows(&reader, path, error))
        return false;
    reader.decimal_mark = find_decimal_mark(&reader);
    sheet_close(&reader.sheet);
    if (!open_at_rows(&reader, path, error))
        return false;
    add_rows(&reader, path);
    sheet_close(&reader.sheet);
    map_free(&reader.spellings);
    map_free(&reader.communications);
    text_free(&reader.key);
    return true;
}
