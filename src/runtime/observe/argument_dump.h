// Writes calls as CANN's runtime does between aclopStartDumpArgs and its stop, into three folders:
// `<pid>_debug` has every call, `<pid>_opcompile` all but a few types, and `<pid>` only a few.
#pragma once

#include "base/map.h"
#include "formats/dump/dump.h"

enum { FOLDER_ALLOWED, FOLDER_DEBUG, FOLDER_COMPILE, DUMP_FOLDER_COUNT };

typedef struct {
    char *root;                   // NULL while nothing is being recorded
    Map known[DUMP_FOLDER_COUNT]; // the texts that are written
} ArgumentDump;

bool argument_dump_start(ArgumentDump *dump, const char *root, Error *error);
// Writes a call that is new at once, since a server is more often killed than closed.
bool argument_dump_add(ArgumentDump *dump, const Call *call, const DumpNotes *notes, Error *error);
void argument_dump_stop(ArgumentDump *dump);
