// Opens an SQLite file that anyone may have written. Nothing is written to it or beside it, no view
// or virtual table of its own is run, and queries stop once they take more work than a file of its
// size can need.
#pragma once

#include "base/error.h"

#include <sqlite3.h>
#include <stdint.h>

enum { CONNECTION_LONGEST_VALUE = 1 << 18 };

typedef struct {
    sqlite3 *handle;
    uint64_t size;       // of the file and its log, in bytes
    uint64_t steps_left; // of SQLite's virtual machine
} Connection;

// Close the connection in any case, and do not move it. Errors do not name the file.
bool connection_open(Connection *connection, const char *path, Error *error);
// Records why the last call on the handle failed, and returns false.
bool connection_fail(const Connection *connection, Error *error);
void connection_close(Connection *connection);
