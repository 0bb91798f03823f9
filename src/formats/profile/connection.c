#include "formats/profile/connection.h"

#include "base/file.h"
#include "base/interrupt.h"

#include <string.h>
#include <unistd.h>

// A real capture takes less than one step for each byte.
enum { STEPS_PER_BYTE = 16, STEPS_PER_CHECK = 1000, LARGEST_HEAP = 256 << 20 };

static int should_stop(void *context) {
    Connection *connection = context;
    connection->steps_left -= MIN(connection->steps_left, STEPS_PER_CHECK);
    return connection->steps_left == 0 || interrupt_pending();
}

// SQLite would wait for ever on a FIFO.
static bool add_size(const char *path, const char *suffix, uint64_t *total, Error *error) {
    char *whole = string_format("%s%s", path, suffix);
    size_t size = 0;
    bool ok = true;
    if (file_exists(whole)) {
        int descriptor = file_open_regular(whole, &size, error);
        ok = descriptor >= 0;
        if (ok)
            close(descriptor);
    }
    *total += size;
    free(whole);
    return ok;
}

// A profiler that was killed leaves its last rows in a log, which `immutable` would pass over.
// Without locks, SQLite keeps its index of that log in memory, and not in a new file.
static char *uri_of(const char *path, bool has_log) {
    Text uri = {0};
    text_add(&uri, "file:");
    for (const char *at = path; *at; at++)
        text_format(&uri, strchr("%?#", *at) ? "%%%02X" : "%c", *at);
    text_add(&uri, has_log ? "?vfs=unix-none" : "?immutable=1");
    return text_release(&uri);
}

static bool restrict_handle(Connection *connection) {
    sqlite3 *handle = connection->handle;
    sqlite3_hard_heap_limit64(LARGEST_HEAP);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, CONNECTION_LONGEST_VALUE);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(handle, NULL);

    connection->steps_left = STEPS_PER_BYTE * connection->size + STEPS_PER_CHECK;
    sqlite3_progress_handler(handle, STEPS_PER_CHECK, should_stop, connection);
    return sqlite3_exec(handle,
                        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON;"
                        "PRAGMA mmap_size = 0; PRAGMA temp_store = MEMORY",
                        NULL, NULL, NULL) == SQLITE_OK;
}

static bool open_real_path(Connection *connection, const char *path, Error *error) {
    uint64_t log_size = 0;
    if (!add_size(path, "", &connection->size, error) ||
        !add_size(path, "-wal", &log_size, error) || !add_size(path, "-journal", &log_size, error))
        return false;
    connection->size += log_size;

    char *uri = uri_of(path, log_size > 0);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(uri, &connection->handle, flags, NULL);
    free(uri);
    if (status != SQLITE_OK || !restrict_handle(connection))
        return connection_fail(connection, error);
    return true;
}

// The log lies beside the file, and not beside a link to it.
bool connection_open(Connection *connection, const char *path, Error *error) {
    *connection = (Connection){0};
    char *real_path = realpath(path, NULL);
    if (!real_path)
        return error_system(error, "cannot read");
    bool ok = open_real_path(connection, real_path, error);
    free(real_path);
    return ok;
}

bool connection_fail(const Connection *connection, Error *error) {
    if (!interrupt_check(error))
        return false;
    switch (sqlite3_errcode(connection->handle)) {
    case SQLITE_INTERRUPT:
        return error_set(error, ERROR_INVALID, "it takes more work than a capture of its size can");
    case SQLITE_TOOBIG:
        return error_set(error, ERROR_INVALID, "a value is above the limit of %d KiB",
                         CONNECTION_LONGEST_VALUE >> 10);
    case SQLITE_READONLY:
        return error_set(error, ERROR_INVALID,
                         "a write to it was cut short; open it once with sqlite3 to undo that");
    default: return error_set(error, ERROR_INVALID, "%s", sqlite3_errmsg(connection->handle));
    }
}

void connection_close(Connection *connection) {
    sqlite3_close(connection->handle);
}
