// Writes calls as CANN's runtime does between aclopStartDumpArgs and its stop, into three folders:
// `<pid>_debug` has every call, `<pid>_opcompile` all but a few types, and `<pid>` only a few.
#pragma once

#include "formats/dump.h"

enum { DUMP_FOLDER_COUNT = 3 };

typedef struct {
    char *root;                         // NULL while nothing is being recorded
    Strings records[DUMP_FOLDER_COUNT]; // a dump's text, a newline, and the stem of its name
} ArgumentDump;

bool argument_dump_start(ArgumentDump *dump, const char *root, Error *error);
void argument_dump_add(ArgumentDump *dump, const Call *call, const DumpNotes *notes);
bool argument_dump_stop(ArgumentDump *dump, Error *error);
