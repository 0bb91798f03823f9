#include "formats/profile/database.h"

#include "base/encoding.h"
#include "base/file.h"
#include "formats/profile/connection.h"
#include "formats/profile/readers.h"
#include "formats/profile/signature.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define MAGIC "SQLite format 3"
#define STRINGS_QUERY "SELECT id, value FROM STRING_IDS WHERE value IS NOT NULL"
#define LAUNCHES_QUERY                           \
    "SELECT task.startNs, task.endNs, kernel.* " \
    "FROM TASK task CROSS JOIN COMPUTE_TASK_INFO kernel USING (globalTaskId)"

// Rows share their texts, so a small file could otherwise spell any amount.
enum { SMALLEST_ROW = 8, TEXT_PER_BYTE = 16, MOST_SPELLINGS = 1 << 16 };

enum { PLACE_START, PLACE_END, PLACE_FIRST_FIELD };

// In the order of KernelCells.
static const char *const fields[] = {
    "opType",       "name",         "taskType",        "inputShapes",  "inputDataTypes",
    "inputFormats", "outputShapes", "outputDataTypes", "outputFormats"};
enum { FIELD_COUNT = COUNT_OF(fields) };

typedef struct {
    Signature *signature;
    double microseconds;
    bool is_static;
} Launch;

typedef struct {
    Profile *profile;
    Connection connection;
    Map strings;             // by id
    Arena arena;             // holds them
    int places[FIELD_COUNT]; // among the query's columns; 0 for one that the file lacks
    Map spellings;           // from a row's strings to its signature
    ARRAY(Launch) launches;  // kept back until the whole file is read
    uint64_t rows, text;     // read so far; the text in bytes
    size_t bad_count;        // of launches that are left out
    Error first_bad;         // why the first of them is
} Database;

bool profile_is_database(const char *path) {
    Error ignored;
    int descriptor = file_open_regular(path, NULL, &ignored);
    if (descriptor < 0)
        return false;
    char start[sizeof MAGIC];
    ssize_t size = file_read_some(descriptor, start, sizeof start);
    close(descriptor);
    return size == sizeof start && memcmp(start, MAGIC, sizeof start) == 0;
}

static void read_string(Database *database, sqlite3_stmt *row) {
    int64_t id = sqlite3_column_int64(row, 0);
    const char *value = (const char *)sqlite3_column_text(row, 1);
    if (!value)
        return;
    database->text += strlen(value);
    *map_place(&database->strings, &id, sizeof id) =
        string_trim(arena_string(&database->arena, value));
}

// Columns come and go with the profiler's version.
static void find_fields(Database *database, sqlite3_stmt *row) {
    for (int place = PLACE_FIRST_FIELD; place < sqlite3_column_count(row); place++) {
        const char *name = sqlite3_column_name(row, place);
        for (size_t i = 0; name && i < FIELD_COUNT; i++)
            if (strcasecmp(name, fields[i]) == 0)
                database->places[i] = place;
    }
}

static bool look_up_cells(Database *database, sqlite3_stmt *row, const char **cells, Error *error) {
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        int place = database->places[i];
        if (place == 0 || sqlite3_column_type(row, place) == SQLITE_NULL)
            continue;
        if (sqlite3_column_type(row, place) != SQLITE_INTEGER)
            return error_set(error, ERROR_INVALID, "its %s is not an id", fields[i]);

        int64_t id = sqlite3_column_int64(row, place);
        cells[i] = map_find(&database->strings, &id, sizeof id);
        if (!cells[i])
            return error_set(error, ERROR_INVALID, "its %s, %" PRId64 ", is not in STRING_IDS",
                             fields[i], id);
    }
    return true;
}

static Signature *read_signature(Database *database, const char **cells, Error *error) {
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!cells[i])
            continue;
        database->text += strlen(cells[i]);
        if (!encoding_check(cells[i], strlen(cells[i]), error))
            return NULL;
    }
    KernelCells kernel = {.type = cells[0],
                          .name = cells[1],
                          .core = cells[2],
                          .inputs = {cells[3], cells[4], cells[5]},
                          .outputs = {cells[6], cells[7], cells[8]}};
    return signature_place(database->profile, &kernel, error);
}

static Signature *find_signature(Database *database, sqlite3_stmt *row, bool *is_static,
                                 Error *error) {
    const char *cells[FIELD_COUNT] = {0};
    if (!look_up_cells(database, row, cells, error))
        return NULL;
    *is_static = kernel_is_static(&(KernelCells){.type = cells[0], .name = cells[1]});

    Signature *signature = map_find(&database->spellings, cells, sizeof cells);
    if (signature)
        return signature;
    signature = read_signature(database, cells, error);
    if (signature && database->spellings.count < MOST_SPELLINGS)
        *map_place(&database->spellings, cells, sizeof cells) = signature;
    return signature;
}

static bool read_duration(sqlite3_stmt *row, double *microseconds, Error *error) {
    if (sqlite3_column_type(row, PLACE_START) != SQLITE_INTEGER ||
        sqlite3_column_type(row, PLACE_END) != SQLITE_INTEGER)
        return error_set(error, ERROR_INVALID, "its startNs or endNs is not a whole number");

    int64_t start = sqlite3_column_int64(row, PLACE_START);
    int64_t end = sqlite3_column_int64(row, PLACE_END);
    if (start < 0 || end < start)
        return error_set(error, ERROR_INVALID, "it runs from %" PRId64 " to %" PRId64 " ns", start,
                         end);
    *microseconds = (double)(end - start) / 1000;
    return true;
}

static void read_launch(Database *database, sqlite3_stmt *row) {
    if (database->launches.count + database->bad_count == 0)
        find_fields(database, row);

    Launch launch = {0};
    Error error;
    if (read_duration(row, &launch.microseconds, &error))
        launch.signature = find_signature(database, row, &launch.is_static, &error);
    if (launch.signature)
        ARRAY_PUSH(&database->launches, launch);
    else if (database->bad_count++ == 0)
        database->first_bad = error;
}

static bool is_plausible(const Database *database) {
    uint64_t size = database->connection.size;
    return database->rows <= size / SMALLEST_ROW && database->text <= size * TEXT_PER_BYTE;
}

static bool read_rows(Database *database, const char *query,
                      void (*read_row)(Database *, sqlite3_stmt *), Error *error) {
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(database->connection.handle, query, -1, &row, NULL) != SQLITE_OK)
        return connection_fail(&database->connection, error);

    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW && is_plausible(database)) {
        database->rows++;
        read_row(database, row);
    }
    if (status == SQLITE_ROW)
        error_record(error, ERROR_INVALID, "it spells more than a capture of its size can");
    else if (status != SQLITE_DONE)
        connection_fail(&database->connection, error);
    sqlite3_finalize(row);
    return status == SQLITE_DONE;
}

static void count_launches(const Database *database, const char *path) {
    for (size_t i = 0; i < database->launches.count; i++) {
        const Launch *launch = &database->launches.items[i];
        profile_count(database->profile, launch->signature, 1, launch->microseconds);
        if (launch->is_static)
            database->profile->static_microseconds += launch->microseconds;
    }
    if (database->bad_count > 0)
        strings_format(&database->profile->problems,
                       "%s: damaged launches are left out: %zu; of the first, %s", path,
                       database->bad_count, database->first_bad.message);
}

bool profile_add_database(Profile *profile, const char *path, Error *error) {
    Database database = {profile};
    bool ok = connection_open(&database.connection, path, error) &&
              read_rows(&database, STRINGS_QUERY, read_string, error) &&
              read_rows(&database, LAUNCHES_QUERY, read_launch, error);
    if (ok)
        count_launches(&database, path);

    connection_close(&database.connection);
    map_free(&database.strings);
    map_free(&database.spellings);
    arena_free(&database.arena);
    free(database.launches.items);
    return ok || error_at(error, "%s", path);
}
