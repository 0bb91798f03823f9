#include "base/encoding.h"
#include "base/interrupt.h"
#include "formats/profile/header.h"
#include "formats/profile/names.h"
#include "formats/profile/number.h"
#include "formats/profile/readers.h"
#include "formats/profile/signature.h"

#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 2000, MOST_NAMED_ROWS = 10, MOST_SPELLINGS = 1 << 16 };

// A repeat is looked for among at least this many of the communications before it.
enum { RECENT_COMMUNICATIONS = 1 << 17 };

typedef struct {
    Profile *profile;
    Sheet sheet;
    Header header;
    char decimal_mark;     // of the file
    Map spellings;         // from the cells that describe a kernel to its signature
    Map communications[2]; // hashes of the latest that were counted, and of those before
    Text key;              // into any map
} Reader;

// NULL if the file has no such column.
static const char *cell_of(const Reader *reader, Column column) {
    int place = reader->header.places[column];
    return place >= 0 ? sheet_cell(&reader->sheet, (size_t)place) : NULL;
}

// Shapes have commas of their own.
static bool shows_decimal_comma(const Reader *reader) {
    const int *places = reader->header.places;
    for (int place = 0; place < (int)reader->header.width; place++) {
        if (place == places[COLUMN_INPUT_SHAPES] || place == places[COLUMN_OUTPUT_SHAPES])
            continue;
        if (number_decimal_mark(sheet_cell(&reader->sheet, (size_t)place)) == ',')
            return true;
    }
    return false;
}

// The first durations vote; `1,892` cannot, so its row does. Profilers write points.
static char find_decimal_mark(Reader *reader) {
    int points = 0, commas = 0;
    for (int row = 0; row < SAMPLE_ROWS && sheet_next(&reader->sheet); row++) {
        const char *duration = cell_of(reader, COLUMN_DURATION);
        if (number_decimal_mark(duration) == '.')
            points++;
        else if (strchr(duration, ',') && shows_decimal_comma(reader))
            commas++;
    }
    return commas > points ? ',' : '.';
}

static size_t count_filled(const Sheet *sheet) {
    size_t count = sheet->starts.count;
    while (count > 0 && !*sheet_cell(sheet, count - 1))
        count--;
    return count;
}

// Spreadsheets add and drop empty cells at the end of a row. But a short row may also be cut off,
// or have lost cells to a stray quote.
static bool check_width(const Sheet *sheet, const Header *header, Error *error) {
    size_t count = sheet->starts.count, least = header->least_width;
    if (sheet->last_line > sheet->line)
        least = header->width;
    else if (sheet->is_unended)
        least = MIN(least + 1, header->width);

    if (count < least || count_filled(sheet) > header->width)
        return error_set(error, ERROR_INVALID, "it has %zu cells, and the header has %zu", count,
                         header->width);
    return true;
}

static void add_to_key(Reader *reader, Column column) {
    const char *cell = cell_of(reader, column);
    if (cell)
        text_append(&reader->key, cell, strlen(cell) + 1);
}

// The profiler can list a communication twice. A spreadsheet may have rounded the start.
static bool is_repeat(Reader *reader) {
    static const Column columns[] = {COLUMN_DEVICE, COLUMN_NAME, COLUMN_START, COLUMN_DURATION};
    if (cell_is_missing(cell_of(reader, COLUMN_START)))
        return false;
    reader->key.size = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        add_to_key(reader, columns[i]);
    uint64_t hash = map_hash(reader->key.bytes, reader->key.size);

    Map *latest = &reader->communications[0], *earlier = &reader->communications[1];
    if (map_find(latest, &hash, sizeof hash) || map_find(earlier, &hash, sizeof hash))
        return true;
    if (latest->count == RECENT_COMMUNICATIONS) {
        map_free(earlier);
        *earlier = *latest;
        *latest = (Map){0};
    }
    *map_place(latest, &hash, sizeof hash) = reader;
    return false;
}

static KernelCells kernel_cells(const Reader *reader) {
    const char *of[COLUMN_COUNT];
    for (Column column = 0; column < COLUMN_COUNT; column++)
        of[column] = cell_of(reader, column);
    return (KernelCells){
        .type = of[COLUMN_TYPE],
        .name = of[COLUMN_NAME],
        .core = of[COLUMN_CORE],
        .inputs = {of[COLUMN_INPUT_SHAPES], of[COLUMN_INPUT_DTYPES], of[COLUMN_INPUT_FORMATS]},
        .outputs = {of[COLUMN_OUTPUT_SHAPES], of[COLUMN_OUTPUT_DTYPES], of[COLUMN_OUTPUT_FORMATS]},
        .name_is_symbol = reader->header.is_basic_info,
        .state = of[COLUMN_STATE],
        .call = of[COLUMN_BENCHED_CALL]};
}

// A million rows spell a few hundred kernels, so each spelling is read once.
static Signature *find_signature(Reader *reader, const KernelCells *kernel, Error *error) {
    reader->key.size = 0;
    add_to_key(reader, COLUMN_TYPE);
    add_to_key(reader, COLUMN_CORE);
    for (Column column = COLUMN_BENCHED_CALL; column < COLUMN_COUNT; column++)
        add_to_key(reader, column);
    if (cell_is_missing(kernel->type) || kernel_name_matters(kernel->name))
        add_to_key(reader, COLUMN_NAME);

    Signature *signature = map_find(&reader->spellings, reader->key.bytes, reader->key.size);
    if (signature)
        return signature;
    signature = signature_place(reader->profile, kernel, error);
    if (signature && reader->spellings.count < MOST_SPELLINGS)
        *map_place(&reader->spellings, reader->key.bytes, reader->key.size) = signature;
    return signature;
}

// An empty row, or a sum that someone added below the rest.
static bool is_filler(const Sheet *sheet) {
    for (size_t i = 0; i < sheet->starts.count; i++)
        if (*sheet_cell(sheet, i))
            return strcasecmp(sheet_cell(sheet, i), "total") == 0;
    return true;
}

static bool read_extreme(const Reader *reader, Column column, double *microseconds) {
    const char *cell = cell_of(reader, column);
    Error ignored;
    if (!cell || !number_read(cell, NUMBER_DURATION, reader->decimal_mark, microseconds, &ignored))
        return false;
    *microseconds *= reader->header.unit;
    return true;
}

// A row of totals gives its slowest call, which may be an outlier. The spread of the others is
// guessed from the fastest, which cannot be one.
static bool count_totals(Reader *reader, Signature *signature, double calls, double total) {
    double shortest, longest;
    if (calls < 2 || !read_extreme(reader, COLUMN_SHORTEST, &shortest) ||
        !read_extreme(reader, COLUMN_LONGEST, &longest) || longest > total)
        return false;

    profile_count(reader->profile, signature, 1, longest);
    double mean = (total - longest) / (calls - 1);
    timings_add(&signature->timings, calls - 1, mean, MAX(mean - shortest, 0) / 2);
    signature->calls += (uint64_t)calls - 1;
    signature->microseconds += total - longest;
    reader->profile->calls += (uint64_t)calls - 1;
    return true;
}

static bool add_row(Reader *reader, Error *error) {
    const Sheet *sheet = &reader->sheet;
    if (!encoding_check(sheet->row.bytes, sheet->row.size, error))
        return false;
    if (sheet->is_unclosed)
        return error_set(error, ERROR_INVALID, "a quote is not closed");
    if (is_filler(sheet))
        return true;
    if (!check_width(sheet, &reader->header, error))
        return false;

    const char *time = cell_of(reader, COLUMN_DURATION), *count = cell_of(reader, COLUMN_CALLS);
    double duration, calls = 1;
    if (!number_read(time, NUMBER_DURATION, reader->decimal_mark, &duration, error))
        return false;
    if (count && !number_read(count, NUMBER_COUNT, reader->decimal_mark, &calls, error))
        return false;

    KernelCells kernel = kernel_cells(reader);
    Signature *signature = find_signature(reader, &kernel, error);
    if (!signature)
        return false;
    if (signature->is_communication && is_repeat(reader))
        return true;

    duration *= reader->header.unit;
    if (!count_totals(reader, signature, calls, duration))
        profile_count(reader->profile, signature, (uint64_t)calls, duration);
    if (kernel_is_static(&kernel))
        reader->profile->static_microseconds += duration;
    return true;
}

static void name_row(const Sheet *sheet, const char *path, const char *cause, Strings *problems) {
    if (sheet->last_line > sheet->line)
        strings_format(problems, "%s: lines %zu to %zu, which a quote joins, are left out: %s",
                       path, sheet->line, sheet->last_line, cause);
    else
        strings_format(problems, "%s: line %zu is left out: %s", path, sheet->line, cause);
}

static void add_rows(Reader *reader, const char *path) {
    Strings *problems = &reader->profile->problems;
    size_t bad_rows = 0;
    Error error;
    while (!interrupt_pending() && sheet_next(&reader->sheet))
        if (!add_row(reader, &error) && ++bad_rows <= MOST_NAMED_ROWS)
            name_row(&reader->sheet, path, error.message, problems);
    if (bad_rows > MOST_NAMED_ROWS)
        strings_format(problems, "%s: %zu more rows are left out", path,
                       bad_rows - MOST_NAMED_ROWS);
    if (reader->sheet.failed)
        strings_format(problems, "%s: %s; the rest is left out", path, reader->sheet.error.message);
}

bool profile_add_csv(Profile *profile, const char *path, Error *error) {
    Reader reader = {profile};
    if (!header_open(&reader.header, &reader.sheet, path, error))
        return false;
    reader.decimal_mark = find_decimal_mark(&reader);
    sheet_close(&reader.sheet);
    if (!header_open(&reader.header, &reader.sheet, path, error))
        return false;
    add_rows(&reader, path);
    sheet_close(&reader.sheet);
    map_free(&reader.spellings);
    map_free(&reader.communications[0]);
    map_free(&reader.communications[1]);
    text_free(&reader.key);
    return true;
}
