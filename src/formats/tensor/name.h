// The names of tensor dumps and of their folders; tree.h shows them.
#pragma once

#include "formats/tensor/tree.h"

// Fills in what a file's name says. False if no writer of dumps gives such a name.
bool tensor_name_parse(const char *name, Arena *arena, TensorFile *file);
// Whether it is the number that stands for a name too long for the file system.
bool tensor_name_is_mapped(const char *name);
// The first `above` of the folders lead to the root: they give context, but no part of the place.
Place place_of_folders(const Strings *folders, size_t above);
