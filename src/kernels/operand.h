// What every tiling is made of: where a tensor's elements are, and the loops that visit them.
//
// A family of kernels is a folder. Its tiling.h declares `<Family>Tiling`, which holds only
// int64_t, so that the emitter can print any tiling as a list of numbers. Its kernel.h defines
//
//     KERNEL_INLINE int <family>_kernel(const <Family>Tiling *tiling, void *const args[],
//                                       void *scratch, int64_t block);
//
// A static kernel calls it with a constant tiling, which the compiler folds, and with macros that
// spare the compiler the branches that this tiling never takes. The runtime's fallback is the same
// function, compiled with no macros and given a tiling at run time.
#pragma once

#include <stdint.h>

// Only the emitter defines KERNEL_ELEMENTS before this point.
#ifdef KERNEL_ELEMENTS
#define KERNEL_IS_STATIC 1
#endif

// Every KERNEL_INLINE function ends up inside a kernel's entry or a KERNEL_OUTLINE function. gcc
// gets there a fifth sooner by flattening those than by inlining each function into the next.
#if defined(KERNEL_IS_STATIC) && !defined(__clang__)
#define KERNEL_INLINE static inline __attribute__((unused))
#define KERNEL_ENTRY __attribute__((flatten))
#else
#define KERNEL_INLINE static inline __attribute__((always_inline, unused))
#define KERNEL_ENTRY
#endif
#define KERNEL_OUTLINE static KERNEL_ENTRY __attribute__((noinline, unused))

// The numbers are those of Dtype.
enum {
    ELEMENT_FLOAT = 0,
    ELEMENT_FLOAT16 = 1,
    ELEMENT_INT8 = 2,
    ELEMENT_INT32 = 3,
    ELEMENT_UINT8 = 4,
    ELEMENT_INT16 = 6,
    ELEMENT_UINT16 = 7,
    ELEMENT_UINT32 = 8,
    ELEMENT_INT64 = 9,
    ELEMENT_UINT64 = 10,
    ELEMENT_DOUBLE = 11,
    ELEMENT_BOOL = 12,
    ELEMENT_BFLOAT16 = 27,
    ELEMENT_INT4 = 29,
};

// One bit for each element type that a static kernel meets.
#ifndef KERNEL_ELEMENTS
#define KERNEL_ELEMENTS 0xffffffffU
#endif
#define ELEMENT_USED(kind) ((KERNEL_ELEMENTS >> (kind)) & 1)
// `element == kind`, but dropped before any inlining if this kernel cannot meet `kind`.
#define ELEMENT_IS(element, kind) (ELEMENT_USED(kind) && (element) == (kind))

enum { NEST_DEEPEST = 25 };

// Nested loops, outermost first, walked by one flat index. With rank 0 there is one point.
typedef struct {
    int64_t rank;
    int64_t extent[NEST_DEEPEST];
} Nest;

typedef struct {
    int64_t argument; // its place in `args`, or -1 if absent
    int64_t element, element_size;
    int64_t offset;               // in elements
    int64_t stride[NEST_DEEPEST]; // in elements, for each loop of the tiling's Nest
} Operand;

// The address of an operand's element at point `index` of the nest.
KERNEL_INLINE char *operand_at(const Operand *operand, const Nest *nest, void *const args[],
                               int64_t index) {
    int64_t offset = operand->offset;
    uint64_t rest = (uint64_t)index;
    for (int64_t axis = nest->rank - 1; axis > 0; axis--) {
        offset += (int64_t)(rest % (uint64_t)nest->extent[axis]) * operand->stride[axis];
        rest /= (uint64_t)nest->extent[axis];
    }
    offset += (int64_t)rest * operand->stride[0];
    return (char *)args[operand->argument] + offset * operand->element_size;
}

// A tiling keeps a real number as the bits of a double.
KERNEL_INLINE double tiling_real(int64_t bits) {
    double real;
    __builtin_memcpy(&real, &bits, sizeof real);
    return real;
}

KERNEL_INLINE int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

KERNEL_INLINE int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

KERNEL_INLINE int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

KERNEL_INLINE int64_t round_up(int64_t a, int64_t multiple) {
    return divide_up(a, multiple) * multiple;
}
