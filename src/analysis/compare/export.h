// Writes the tensors of kernel data dumps as .npy files, named as the vendor's converter does:
// `<the dump's name>.input.<i>.npy`. A tree keeps its folders, and is again a tree of dumps.
#pragma once

#include "base/text.h"

typedef struct {
    Strings files;    // those that were written
    Strings notes;    // tensors that have no data, or are not in their logical form
    Strings problems; // what could not be read or written, each with its cause
} Export;

// Each root is a file or a tree. Of two, the first goes to `a` in the folder and the second to `b`.
// No file of a root is ever replaced. Free the result in any case.
bool export_run(const Strings *roots, const char *folder, Export *export, Error *error);
void export_free(Export *export);
