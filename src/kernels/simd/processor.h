// What the processor that runs a kernel does well, beyond what the kernel's level promises.
#pragma once

#include "kernels/operand.h"

enum {
    PROCESSOR_IS_KNOWN = 1 << 0,
    PROCESSOR_SPARE_ADDERS = 1 << 1, // each cycle adds two vectors and multiplies two others
    PROCESSOR_BFLOAT16 = 1 << 2,     // vdpbf16ps, as often as a multiply-add
};

#ifdef __AVX512F__

KERNEL_INLINE uint32_t processor_ask(uint32_t leaf, uint32_t part) {
    __asm__("cpuid" : "+a"(leaf), "+c"(part) : : "rbx", "rdx");
    return leaf;
}

KERNEL_INLINE int processor_examine(void) {
    enum { ZEN_5 = 0x1a }; // only AMD has numbered a family so high
    uint32_t signature = processor_ask(1, 0);
    if ((signature >> 8 & 0xf) + (signature >> 20 & 0xff) < ZEN_5)
        return PROCESSOR_IS_KNOWN;
    int bfloat16 = processor_ask(7, 1) >> 5 & 1 ? PROCESSOR_BFLOAT16 : 0;
    return PROCESSOR_IS_KNOWN | PROCESSOR_SPARE_ADDERS | bfloat16;
}

KERNEL_INLINE int processor_has(int feature) {
    static int known; // asking is slow in a virtual machine
    int features = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (features == 0) {
        features = processor_examine();
        __atomic_store_n(&known, features, __ATOMIC_RELAXED);
    }
    return (features & feature) != 0;
}

#else

KERNEL_INLINE int processor_has(__attribute__((unused)) int feature) {
    return 0;
}

#endif
