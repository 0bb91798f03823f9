// launch INSTALL_PATH DUMP_TEXT OBJECT SYMBOL
// Prints the best nanoseconds of sk_launch, and of a bare call of the same one-block kernel.
#include <static_kernel/static_kernel.h>

#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 200, CALLS = 20000, ELEMENTS = 4096 };

typedef int Function(void *const args[], void *scratch, uint32_t block);

// Apart within a page too, so that no load waits for a store that only looks like its own.
static _Alignas(64) float tensors[4][ELEMENTS + 80], scratch[ELEMENTS];
static void *const args[] = {tensors[0], tensors[1], tensors[2], tensors[3]};

static double nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 5)
        errx(2, "usage: launch INSTALL_PATH DUMP_TEXT OBJECT SYMBOL");
    SkError error;
    SkRuntime *runtime = sk_open(&(SkOptions){argv[1]}, NULL);
    SkKernel *kernel = sk_prepare_json(runtime, argv[2], &error);
    void *library = dlopen(argv[3], RTLD_NOW);
    Function *function = library ? (Function *)dlsym(library, argv[4]) : NULL;
    if (!kernel || !sk_is_static(kernel) || !function)
        errx(EXIT_FAILURE, "%s is not installed. %s", argv[4], error.message);

    double launched = INFINITY, bare = INFINITY;
    int failures = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds_now();
        for (int i = 0; i < CALLS; i++)
            failures |= (int)sk_launch(kernel, args);
        double middle = nanoseconds_now();
        for (int i = 0; i < CALLS; i++)
            failures |= function(args, scratch, 0);
        bare = fmin(bare, nanoseconds_now() - middle);
        launched = fmin(launched, middle - start);
    }
    printf("%f %f\n", launched / CALLS, bare / CALLS);
    sk_close(runtime);
    return failures;
}
