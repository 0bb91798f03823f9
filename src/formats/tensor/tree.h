// Finds the tensor dumps of one run, and what their names and folders say about them.
//
//     msProbe    step<S>/<time>/<device>/<type>.<name>.<task>.<stream>.<time>
//     GE         [worldsize<N>_global_rank<R>/]<time>/<device>/<model>/<id>/<step>/<the same>
//     FX         worldsize<N>_global_rank<R>/<graph>/<step>/<name>-<type>.INPUT.<i>.<time>.npy
//     older FX   data_dump/<step + 1>/gm_<time>_dump/<the same>
#pragma once

#include "base/walk.h"

enum { PLACE_UNKNOWN = -1, TENSOR_LARGEST_MAPPING = 256 << 20 };

// Each is PLACE_UNKNOWN unless a folder below the root gives it.
typedef struct {
    int64_t rank, device, step;
} Place;

// A tensor among those of its launch.
typedef struct {
    bool is_output;
    int64_t index;
    int64_t element; // of a list of tensors; otherwise PLACE_UNKNOWN
} TensorSlot;

typedef struct {
    const char *path, *type, *name;
    const char *long_name; // from mapping.csv; NULL unless a number stands for the file's name
    Place place;
    uint64_t seconds, microseconds, task; // good only for ordering within a run
    uint64_t stream;                      // 0 if the name has none
    int64_t thread;                       // the slice of an FFTS+ task
    bool is_array;                        // a .npy file, and not a kernel data dump
    TensorSlot slot;                      // of an array
} TensorFile;

typedef struct {
    ARRAY(TensorFile) files; // in the order of execution
    bool is_single_file;
    Walk walk; // owns the strings; its `problems` also has the files that cannot be identified
} TensorTree;

// A root that is a file is taken whatever its name. Free the tree in any case.
bool tensor_tree_find(const char *root, TensorTree *tree, Error *error);
// The part of a file's path that is below the root.
const char *tensor_tree_path_below(const char *root, const char *path);
void tensor_tree_free(TensorTree *tree);
