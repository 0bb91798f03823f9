// The kernel's notices of changes to folders (inotify). They can vouch that thousands of files are
// untouched, without a stat of each. Where they cannot, as on a network's file system, they say so.
#pragma once

#include "base/hash.h"
#include "base/walk.h"

typedef struct Notices {
    int descriptor;   // -1 if they can vouch for nothing
    int newest_watch; // the kernel numbers them upwards
    bool has_gap;     // a folder was listed before it was watched
    Strings links;    // symbolic and hard, whose targets can change with no notice in our folders
    Hasher stamps;    // of the links, while they are being added
    Digest link_stamps;
} Notices;

void notices_open(Notices *notices);
void notices_close(Notices *notices);

// A round forgets earlier notices, and takes each tree before its files are stamped.
void notices_begin_round(Notices *notices);
void notices_add_tree(Notices *notices, const Walk *walk);
void notices_end_round(Notices *notices);

// Whether the trees of the last round are surely untouched since.
bool notices_all_quiet(const Notices *notices);
