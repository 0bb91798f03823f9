// peak_memory PROGRAM ARGUMENT...: runs it, and prints the peak of its largest process.
// A child's peak starts at its parent's size, so measuring from Python would inflate small ones.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        execv(argv[1], argv + 1);
        perror(argv[1]);
        _exit(1);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return 1;
    printf("peak memory: %ld KiB\n", usage.ru_maxrss);
    return status != 0;
}
