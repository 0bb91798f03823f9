// NumPy's .npy files, versions 1 to 3: a magic word, a Python dictionary, and the elements.
#pragma once

#include "base/text.h"
#include "formats/tensor/stored.h"

// Reads the header, and checks it against the length of the file. `arena` owns the shape.
// Text is DTYPE_STRING. An array of objects is DTYPE_VARIANT: its bytes are a pickle, which is a
// program, and must never be taken for elements.
bool npy_read(const char *path, Arena *arena, StoredTensor *tensor, Error *error);
// Whether the file starts with the magic word.
bool npy_recognise(const char *path);
// Whether the tensor, which npy_read() gave for this file, is Python's None.
bool npy_is_none(const char *path, const StoredTensor *tensor);

// Adds all that comes before the elements, which are row-major and little-endian. NumPy must have
// the type.
void npy_add_header(Text *text, Dtype dtype, Integers shape);
