// The operator call: the one value that runs through every stage. It holds what a compiler is
// given, and nothing that varies between two dumps of the same call.
#pragma once

#include "base/text.h"
#include "call/dtype.h"
#include "call/format.h"

enum {
    CALL_HIGHEST_RANK = 25,
    CALL_MOST_TENSORS = 1024,
    CALL_MOST_ATTRIBUTES = 1024, // no more fit in a key
    CALL_LONGEST_TYPE = 128,     // so that a kernel's file name fits in 255 bytes
};

typedef struct {
    const int64_t *items;
    size_t count;
} Integers;

// Floating-point constants and attributes are kept in Integers, as the bits of a double.
int64_t real_to_bits(double real);
double real_from_bits(int64_t bits);

typedef enum { VIEW_UNSTATED, VIEW_FALSE, VIEW_TRUE } ViewFlag;

typedef struct {
    bool present;      // false for an optional tensor that was not given; the rest is then zero
    bool value_depend; // the compiler reads `constants`
    bool no_constants; // value_depend, but the tensor had no data when it was dumped
    bool has_offset;
    ViewFlag view; // dumps state it from CANN 9.1 on
    Dtype dtype;
    Format format, origin_format;
    int32_t sub_format, c0_format, origin_sub_format;
    int32_t index;         // the number of the slot, as the dump has it
    Integers shape;        // of the storage
    Integers origin_shape; // the logical one
    Integers stride;       // in elements; empty means contiguous
    int64_t offset;        // in elements
    Integers constants;    // reals if the dtype is floating; a uint64 keeps its bits
    const char *name, *param_type;
} Tensor;

// One declared parameter. Unless it is a list it has exactly one tensor, which may be absent.
typedef struct {
    Tensor *tensors;
    size_t count;
    bool is_list;
} Slot;

typedef enum {
    ATTRIBUTE_BOOL,
    ATTRIBUTE_INTEGER,
    ATTRIBUTE_FLOAT, // already narrowed to 32 bits
    ATTRIBUTE_DOUBLE,
    ATTRIBUTE_STRING,
} AttributeKind;

typedef struct {
    const char *name;
    const char *dtype; // as the dump spells it, which opc is given back
    AttributeKind kind;
    int nesting;        // 0 for one value, 1 for a list, 2 for a list of lists
    Integers values;    // all of them, flattened; reals for the floating kinds
    Integers row_sizes; // of a list of lists
    const char *string;
} Attribute;

typedef struct {
    const char *type;
    Slot *slots; // the inputs, then the outputs
    size_t input_count, output_count;
    Attribute *attributes;
    size_t attribute_count;
    bool has_attributes; // an empty list and no list give different keys
    bool deterministic;
    bool has_deterministic_level, has_platform, pcie_through;
    int64_t deterministic_level, cube_cores, vector_cores;
    const char *impl_mode;
    const char *extra_params; // canonical JSON, or NULL
    Arena arena;              // owns all of the above; a plain copy of a Call borrows it
} Call;

// A loop over every tensor, absent ones too, in the order of a host kernel's `args`.
// It is two loops, so `break` does not leave it.
#define CALL_EACH_TENSOR(call, tensor)                                                     \
    for (const Slot *slot_ = (call)->slots; slot_ < (call)->slots + call_slot_count(call); \
         slot_++)                                                                          \
        for (Tensor * (tensor) = slot_->tensors; (tensor) < slot_->tensors + slot_->count; \
             (tensor)++)

void call_free(Call *call);
// The call as a run with this determinism would make it. It borrows the call's memory.
Call call_twin(const Call *call, bool deterministic);
size_t call_slot_count(const Call *call);
// Lists flattened and absent tensors included: the length of a host kernel's `args`.
size_t call_tensor_count(const Call *call);
// Whether no tensor's strides or offset say anything that its shape does not.
bool call_is_contiguous(const Call *call);
// Letters, digits and `_`, since a type reaches paths and C source.
bool call_type_is_valid(const char *type);
// For people: `Add(bfloat16[4,8], bfloat16[8]) -> bfloat16[4,8]`.
void call_describe(const Call *call, Text *text);

// The strides of a contiguous tensor; `strides` has room for the highest rank.
Integers strides_of_shape(Integers shape, int64_t *strides);
bool integers_equal(Integers a, Integers b);
Integers integers_copy(Arena *arena, Integers integers);
// `[4,8]`
void integers_describe(Integers integers, Text *text);
