// The part of a thread's floating-point state that changes results: rounding, and the flushing of
// denormals. Traps are no part of it, since a worker has no signals to take one with.
#pragma once

#include <stdint.h>

typedef uint32_t FloatMode;

#if defined(__x86_64__)

// In MXCSR.
enum { FLOAT_MODE_BITS = 0xe040, FLOAT_TRAPS_MASKED = 0x1f80 };

static inline FloatMode float_mode(void) {
    return __builtin_ia32_stmxcsr() & FLOAT_MODE_BITS;
}

static inline void float_mode_set(FloatMode mode) {
    __builtin_ia32_ldmxcsr(mode | FLOAT_TRAPS_MASKED);
}

#elif defined(__aarch64__)

// In FPCR.
enum { FLOAT_TRAPS_ENABLED = 0x9f00 };

static inline FloatMode float_mode(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return (FloatMode)control & ~(FloatMode)FLOAT_TRAPS_ENABLED;
}

static inline void float_mode_set(FloatMode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode) : "memory");
}

#else // no kernel runs here

static inline FloatMode float_mode(void) {
    return 0;
}

static inline void float_mode_set(FloatMode mode) {
    (void)mode;
}

#endif
