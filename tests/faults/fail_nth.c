// Preloaded into a program, fails some of its calls, but none of its children's.
//
//     FAULT_KIND    write, read, open, rename, fork or allocation
//     FAULT_FIRST   the first call of that kind to fail, counted from 1
//     FAULT_LAST    the last
//     FAULT_TALLY   a file that gets the number of such calls, at exit
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN: the names and signatures are the C library's.
#define REAL(name) (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))

// dlsym itself allocates.
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static const char *chosen_kind;
static long first, last;
static atomic_long calls;

__attribute__((constructor)) static void start(void) {
    unsetenv("LD_PRELOAD");
    first = atol(getenv("FAULT_FIRST"));
    last = atol(getenv("FAULT_LAST"));
    chosen_kind = getenv("FAULT_KIND");
    unsetenv("FAULT_FIRST");
    unsetenv("FAULT_LAST");
    unsetenv("FAULT_KIND");
}

__attribute__((destructor)) static void finish(void) {
    chosen_kind = NULL;
    FILE *tally = fopen(getenv("FAULT_TALLY"), "w");
    if (tally) {
        fprintf(tally, "%ld\n", (long)calls);
        fclose(tally);
    }
}

static bool fails(const char *kind, int number) {
    if (!chosen_kind || strcmp(kind, chosen_kind) != 0)
        return false;
    long call = ++calls;
    if (call < first || call > last)
        return false;
    errno = number;
    return true;
}

void *malloc(size_t size) {
    return fails("allocation", ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails("allocation", ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return fails("allocation", ENOMEM) ? NULL : __libc_realloc(block, size);
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    if (descriptor > STDERR_FILENO && fails("write", ENOSPC))
        return -1;
    return REAL(write)(descriptor, bytes, size);
}

ssize_t read(int descriptor, void *bytes, size_t size) {
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && fails("read", EIO))
        return -1;
    return REAL(read)(descriptor, bytes, size);
}

// A program calls one or the other of each pair, by its _FILE_OFFSET_BITS.
#define PWRITE(name, Offset)                                                              \
    ssize_t name(int descriptor, const void *bytes, size_t size, Offset offset) {         \
        return fails("write", ENOSPC) ? -1 : REAL(name)(descriptor, bytes, size, offset); \
    }
PWRITE(pwrite, off_t)
PWRITE(pwrite64, off64_t)

#define OPEN(name)                                                         \
    int name(const char *path, int flags, ...) {                           \
        va_list rest;                                                      \
        va_start(rest, flags);                                             \
        mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;          \
        va_end(rest);                                                      \
        return fails("open", EMFILE) ? -1 : REAL(name)(path, flags, mode); \
    }
OPEN(open)
OPEN(open64)

DIR *opendir(const char *path) {
    return fails("open", EMFILE) ? NULL : REAL(opendir)(path);
}

int mkdir(const char *path, mode_t mode) {
    return fails("write", ENOSPC) ? -1 : REAL(mkdir)(path, mode);
}

int pipe2(int ends[2], int flags) {
    return fails("open", EMFILE) ? -1 : REAL(pipe2)(ends, flags);
}

int rename(const char *from, const char *to) {
    return fails("rename", EIO) ? -1 : REAL(rename)(from, to);
}

// vfork cannot be wrapped, but its child shares our count, and reports this failure as the same.
int execve(const char *path, char *const arguments[], char *const environment[]) {
    return fails("fork", EAGAIN) ? -1 : REAL(execve)(path, arguments, environment);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    if (fails("fork", EAGAIN))
        return EAGAIN;
    return REAL(pthread_create)(thread, attributes, run, argument);
}
// NOLINTEND
