#include "ops/target.h"

#include "base/memory.h"

#include <strings.h>

// Spelled out, since -march=x86-64-v3 needs gcc 11. cmake/fallback.cmake has the same flags.
#define V2_FLAGS "-march=x86-64 -msse4.2 -mpopcnt"
#define V3_FLAGS V2_FLAGS " -mavx2 -mfma -mf16c -mbmi -mbmi2"
#define V4_FLAGS V3_FLAGS " -mavx512f -mavx512bw -mavx512dq -mavx512vl"

enum { V4, V3, V2, ARM };

const Target targets[] = {
    [V4] = {"x86-64-v4", "x86_64", V4_FLAGS, 16, 32},
    [V3] = {"x86-64-v3", "x86_64", V3_FLAGS, 8, 16},
    [V2] = {"x86-64-v2", "x86_64", V2_FLAGS, 4, 16},
    [ARM] = {"armv8-a", "aarch64", "-march=armv8-a", 4, 32},
};
const size_t target_count = COUNT_OF(targets);

const Target *target_find(const char *name) {
    for (const Target *target = targets; target < targets + target_count; target++)
        if (strcasecmp(name, target->name) == 0)
            return target;
    return NULL;
}

const Target *target_best(void) {
    for (const Target *target = targets; target < targets + target_count; target++)
        if (target_runs_here(target))
            return target;
    return NULL;
}

bool target_runs_here(const Target *target) {
#if defined(__x86_64__)
    // These also check that the operating system saves the wide registers. F16C, which clang
    // cannot ask for, is on every processor that has FMA and AVX2.
    bool v2 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
    bool v3 = v2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
              __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    bool v4 = v3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return (target == &targets[V4] && v4) || (target == &targets[V3] && v3) ||
           (target == &targets[V2] && v2);
#elif defined(__aarch64__)
    return target == &targets[ARM];
#else
    (void)target;
    return false;
#endif
}
