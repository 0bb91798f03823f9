// Usage: static_runner KERNEL.so SYMBOL BLOCKS SCRATCH_SIZE TENSOR_FILE...
#include "guarded.h"

#include <dlfcn.h>

typedef int StaticKernel(void *const args[], void *scratch, uint32_t block);

static int run_static(const void *kernel, void *const args[], void *scratch, uint32_t block) {
    return (*(StaticKernel *const *)kernel)(args, scratch, block);
}

int main(int argc, char **argv) {
    void *library = argc < 5 ? NULL : dlopen(argv[1], RTLD_NOW);
    StaticKernel *kernel = library ? (StaticKernel *)dlsym(library, argv[2]) : NULL;
    if (!kernel) {
        fprintf(stderr, "static_runner: %s\n", argc < 5 ? "too few arguments" : dlerror());
        return 2;
    }
    return guarded_run(run_static, &kernel, (uint32_t)strtoul(argv[3], NULL, 10),
                       strtoul(argv[4], NULL, 10), argv + 5);
}
