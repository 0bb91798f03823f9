// Profiler captures, summed by signature: an operator type with its tensors.
//
// A capture has no attributes and no constants, so a signature can rank calls but not name one.
#pragma once

#include "base/map.h"
#include "call/call.h"
#include "formats/profile/timings.h"

// A slot as the profiler prints it. One without dims is a scalar or an absent tensor.
typedef struct {
    const char *dtype, *format; // as dumps spell them; NULL if the capture does not say
    Integers shape;             // of the storage, less any dims of 0
    bool is_absent;             // for certain
    bool is_constant;           // a dump's, which the profiler may leave out
} ProfileTensor;

// What a spreadsheet may have done to a cell of shapes that looks like one number.
typedef enum { SHAPES_INTACT, SHAPES_UNQUOTED, SHAPES_ROUNDED } ShapesState;

typedef struct {
    ProfileTensor *items;
    size_t count;
    bool known;
    ShapesState state;
} ProfileTensors;

typedef struct {
    const char *type;
    const char *text; // for people, and unique within a profile
    ProfileTensors inputs, outputs;
    bool is_communication; // its time includes waiting for other ranks
    bool is_off_core;      // it ran on an AI CPU or a fixed unit, which have no static kernels
    bool is_benched;       // its time is a median from `bench`, and its text names the call
    bool is_super;         // one launch for several calls, whose tensors it lists in turn
    const char *first_type, *last_type; // of those calls; NULL if the capture does not say
    uint64_t calls;
    double microseconds;
    Timings timings;
} Signature;

static inline bool signature_has_shapes(const Signature *signature) {
    return signature->inputs.known || signature->outputs.known || signature->is_benched;
}

typedef struct {
    ARRAY(Signature *) signatures; // the most time first
    uint64_t calls;
    double microseconds;
    double static_microseconds;        // in kernels that are known to be static
    double communication_microseconds; // in those that wait for other ranks
    bool has_shapes;                   // for at least one signature
    bool types_guessed;                // from kernels' names, for want of a type
    Strings files;                     // those that were counted
    Strings problems;                  // files and rows that were not, each with its cause
    Strings notes;                     // what was left out on purpose
    Map by_text;
    Arena arena;
} Profile;

// Reads a file, or every capture below a folder. Fails if that gives no kernel at all.
// Free the profile in any case.
bool profile_read(Profile *profile, const char *path, Error *error);
// Drops the signatures with no calls, sorts the rest and sums their time.
void profile_rank(Profile *profile);
void profile_free(Profile *profile);
