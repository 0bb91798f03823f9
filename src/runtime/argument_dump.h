// Writes calls as CANN's runtime does between aclopStartDumpArgs and its stop, into three folders:
// `<pid>_debug` has every call, `<pid>_opcompile` all but a few types, and `<pid>` only a few.
#pragma once

#include "base/map.h"
#include "formats/dump.h"

enum { FOLDER_ALLOWED, FOLDER_DEBUG, FOLDER_COMPILE, DUMP_FOLDER_COUNT };

typedef struct {
    Strings records; // a dump's text, a newline, and the stem of its name
    Map known;       // a program that prepares each call anew would otherwise fill the memory
} DumpFolder;

typedef struct {
    char *root; // NULL while nothing is being recorded
    DumpFolder folders[DUMP_FOLDER_COUNT];
} ArgumentDump;

bool argument_dump_start(ArgumentDump *dump, const char *root, Error *error);
void argument_dump_add(ArgumentDump *dump, const Call *call, const DumpNotes *notes);
bool argument_dump_stop(ArgumentDump *dump, Error *error);
