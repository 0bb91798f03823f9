// libstatic_kernel runs operator calls on the CPU: with the static kernel of an installed package
// where there is one, and otherwise with a general kernel that is built in (the fallback).
//
//     SkRuntime *runtime = sk_open(NULL, NULL);
//     SkTensor x = {SK_FLOAT, SK_SHAPE(4, 512)};
//     SkCall add = {"Add", SK_TENSORS(x, x), SK_TENSORS(x)};
//     SkKernel *kernel = sk_prepare(runtime, &add, NULL);
//     sk_launch(kernel, (void *[]){a, b, sum});
//     sk_close(runtime);
//
// Any thread may call any function at any time, except that sk_release and sk_close must be the
// last use of what they free. An SkError may always be NULL, and a NULL runtime or kernel is
// refused. A child of fork may go on using both. docs/runtime.md says more.
#ifndef STATIC_KERNEL_H
#define STATIC_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SK_API __attribute__((visibility("default")))

typedef struct SkRuntime SkRuntime;
typedef struct SkKernel SkKernel;

typedef enum {
    SK_OK = 0,
    SK_FAILED = 1,      // a file or the system is at fault
    SK_INVALID = 2,     // the call contradicts itself
    SK_UNSUPPORTED = 3, // the call is sound, but there is no kernel for it
    SK_BAD_DATA = 4,    // a kernel met a value that it cannot use, such as an index out of range
} SkStatus;

typedef struct {
    SkStatus status;
    char message[1024];
} SkError;

// CANN's numbers, which attributes such as Cast's `dst_type` use too.
typedef enum {
    SK_FLOAT = 0,
    SK_FLOAT16 = 1,
    SK_INT8 = 2,
    SK_INT32 = 3,
    SK_UINT8 = 4,
    SK_INT16 = 6,
    SK_UINT16 = 7,
    SK_UINT32 = 8,
    SK_INT64 = 9,
    SK_UINT64 = 10,
    SK_DOUBLE = 11,
    SK_BOOL = 12,
    SK_BFLOAT16 = 27,
    SK_INT4 = 29,
} SkDtype;

typedef struct {
    const int64_t *items;
    size_t count;
} SkIntegers;

typedef enum {
    SK_SINGLE = 0,
    SK_ABSENT = 1,     // an optional tensor that is not given
    SK_LIST_FIRST = 2, // starts a list, such as the inputs of ConcatD
    SK_LIST_NEXT = 3,  // continues it
} SkRole;

// All but the dtype and the shape may be left zero.
typedef struct { // NOLINT(*.Padding): in the order that initialisers want
    SkDtype dtype;
    SkIntegers shape;  // of the storage; empty for a scalar
    SkIntegers stride; // in elements; empty for contiguous
    int64_t offset;    // in elements
    SkRole role;
    const void *values; // for an input that shapes the kernel, such as axes: its elements, packed
    const char *format; // "ND" if NULL; for a blocked one such as "FRACTAL_NZ", also:
    const char *origin_format;
    SkIntegers origin_shape;
} SkTensor;

typedef enum {
    SK_ATTRIBUTE_BOOL = 0,
    SK_ATTRIBUTE_INTEGER = 1,
    SK_ATTRIBUTE_FLOAT = 2,
    SK_ATTRIBUTE_STRING = 3,
    SK_ATTRIBUTE_INTEGERS = 4,
} SkAttributeKind;

typedef struct {
    const char *name;
    SkAttributeKind kind;
    int64_t integer; // also for a bool
    float real;
    const char *string;
    SkIntegers integers;
} SkAttribute;

typedef struct {
    const SkTensor *items;
    size_t count;
} SkTensors;

typedef struct {
    const SkAttribute *items;
    size_t count;
} SkAttributes;

// Tensors and attributes are in the order of the operator's prototype.
typedef struct {
    const char *type;
    SkTensors inputs, outputs;
    SkAttributes attributes;
    const char *name; // of this use of the operator, such as "layer3.norm"; may be NULL
} SkCall;

// Initialisers, for C. Their arrays last until the end of the enclosing block.
// clang-format off
#define SK_LIST(Item, ...) \
    {(const Item[]){__VA_ARGS__}, sizeof((const Item[]){__VA_ARGS__}) / sizeof(Item)}
#define SK_SHAPE(...) SK_LIST(int64_t, __VA_ARGS__)
#define SK_TENSORS(...) SK_LIST(SkTensor, __VA_ARGS__)
#define SK_ATTRIBUTES(...) SK_LIST(SkAttribute, __VA_ARGS__)
#define SK_WITH_BOOL(name, value) {name, SK_ATTRIBUTE_BOOL, .integer = (value)}
#define SK_WITH_INTEGER(name, value) {name, SK_ATTRIBUTE_INTEGER, .integer = (value)}
#define SK_WITH_FLOAT(name, value) {name, SK_ATTRIBUTE_FLOAT, .real = (value)}
#define SK_WITH_STRING(name, value) {name, SK_ATTRIBUTE_STRING, .string = (value)}
#define SK_WITH_INTEGERS(name, ...) {name, SK_ATTRIBUTE_INTEGERS, .integers = SK_SHAPE(__VA_ARGS__)}
// clang-format on

typedef struct {
    const char *install_path; // NULL for where a package installs itself by default
    int threads;              // for one launch, the caller's among them; 0 for every processor
} SkOptions;

// NULL only if memory has run out; `options` may be NULL. If an index is broken or cannot be read,
// `error` says so and the fallback serves.
SK_API SkRuntime *sk_open(const SkOptions *options, SkError *error);
// Reads the installed index again, and moves every prepared kernel to what it now holds.
SK_API SkStatus sk_reload(SkRuntime *runtime, SkError *error);
// Also releases its kernels and graphs, and stops its argument dump. Takes NULL.
SK_API void sk_close(SkRuntime *runtime);

// NULL if the call cannot run at all. If only its installed kernel cannot be loaded, `error` says
// so and the fallback serves. The call is copied.
SK_API SkKernel *sk_prepare(SkRuntime *runtime, const SkCall *call, SkError *error);
// The same for a call in the JSON of a dump.
SK_API SkKernel *sk_prepare_json(SkRuntime *runtime, const char *json, SkError *error);
// `args` has the start of each tensor's storage, inputs first, and NULL for an absent one.
// Returns when the outputs are written, and allocates nothing. A kernel's first launch gives
// SK_INVALID if a tensor that has elements and no `values` is NULL; later ones trust `args`.
SK_API SkStatus sk_launch(SkKernel *kernel, void *const args[]);
SK_API bool sk_is_static(const SkKernel *kernel);
// Takes NULL.
SK_API void sk_release(SkKernel *kernel);

// Launches since sk_open. Each call that a graph runs is one.
typedef struct {
    uint64_t hits;   // of static kernels
    uint64_t misses; // of the fallback
} SkCounts;

SK_API SkCounts sk_counts(SkRuntime *runtime);

// From now on, writes each distinct call when it is first launched, as op_compiler's input.
// Stopping fails if a write did. STATIC_KERNEL_DUMP_ARGS=FOLDER starts a dump in sk_open.
SK_API SkStatus sk_start_dump_args(SkRuntime *runtime, const char *folder, SkError *error);
SK_API SkStatus sk_stop_dump_args(SkRuntime *runtime, SkError *error);

#ifdef __cplusplus
}
#endif

#endif
