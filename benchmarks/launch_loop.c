// The loop of launches.py, in C so that Python's overhead is not counted.
#include "static_kernel/static_kernel.h"

SkStatus launch_repeatedly(SkKernel *kernel, void *const args[], int64_t launches);

SkStatus launch_repeatedly(SkKernel *kernel, void *const args[], int64_t launches) {
    SkStatus status = SK_OK;
    for (int64_t i = 0; i < launches && status == SK_OK; i++)
        status = sk_launch(kernel, args);
    return status;
}
