// The timing loops of host_kernels.py, in C so that Python's overhead is not counted.
#include <stdint.h>
#include <time.h>

// The host kernel ABI. Peers are wrapped in it too, so that one loop times both.
typedef int Kernel(void *const args[], void *scratch, uint32_t block);

double time_launches(Kernel *kernel, void *const args[], void *scratch, uint32_t blocks,
                     int64_t launches);

// The thread's own time, which other programs disturb less than the wall clock's.
static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The mean seconds of a launch, or -1 if the kernel fails.
double time_launches(Kernel *kernel, void *const args[], void *scratch, uint32_t blocks,
                     int64_t launches) {
    double start = seconds_now();
    for (int64_t i = 0; i < launches; i++)
        for (uint32_t block = 0; block < blocks; block++)
            if (kernel(args, scratch, block) != 0)
                return -1;
    return (seconds_now() - start) / (double)launches;
}
