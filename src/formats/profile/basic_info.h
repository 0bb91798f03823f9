// Writes the times of single kernels, in the folders and the columns of `msprof op`:
//
//     OPPROF_<time>_<16 letters>/OpBasicInfo.csv                     for a kernel that is alone
//     OPPROF_<time>_<16 letters>/<kernel>/<number>/OpBasicInfo.csv   for each of several
#pragma once

#include "base/text.h"
#include "call/call.h"

typedef struct {
    const char *name, *type; // of the kernel, and of its operator
    const Strings *calls;    // that it serves, from basic_info_add_call; each makes a row
    double seconds;
    uint32_t block_count;
    uint64_t device;
    bool is_alone;
    size_t number; // tells apart the files of one kernel
} BasicInfo;

// The path for a new folder in `parent`. The caller frees it.
char *basic_info_folder(const char *parent);
// Adds the text by which `profile` pairs two results, unless it is there already.
void basic_info_add_call(Strings *calls, const Call *call);
// Makes any missing folders.
bool basic_info_write(const BasicInfo *info, const char *folder, Error *error);
