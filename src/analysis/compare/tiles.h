// Reads two tensors of one logical shape in step, whatever their layouts, in bounded memory.
// A tile is a box of logical indices, shaped so that both files are read in long runs.
#pragma once

#include "analysis/compare/layout.h"

typedef struct {
    uint64_t first[CALL_HIGHEST_RANK], extent[CALL_HIGHEST_RANK];
    uint64_t full_extent[CALL_HIGHEST_RANK]; // away from the tensor's edges
    size_t count;                            // of elements
} Tile;

// The layouts are aligned, and not empty.
Tile tile_first(const Layout *a, const Layout *b);
// False after the last.
bool tile_next(Tile *tile, const Layout *layout);

// Set the first three members, and zero the rest.
typedef struct {
    int descriptor;
    const StoredTensor *tensor;
    const Layout *layout;

    uint64_t strides[CALL_HIGHEST_RANK]; // of the loaded cells, in elements
    size_t loaded;                       // elements, with padding
    size_t capacity;
    char *bytes;
    double *decoded, *values[2];
} TileReader;

bool tile_load(TileReader *reader, const Tile *tile, Error *error);
// One part (decode.h) of the loaded tile's elements, in row-major order.
const double *tile_values(TileReader *reader, const Tile *tile, int part);
// The loaded tile's elements as they are stored, but in row-major order.
void tile_copy(const TileReader *reader, const Tile *tile, void *elements);
void tile_reader_free(TileReader *reader);
