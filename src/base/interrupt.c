#include "base/interrupt.h"

#include "base/memory.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int received;

static void remember(int number) {
    received = number;
}

void interrupt_catch(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = remember, .sa_flags = SA_RESTART}, NULL);
    }
    // A closed pipe or a limit on file size must not end the program before it has cleaned up.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool interrupt_pending(void) {
    return received != 0;
}

bool interrupt_check(Error *error) {
    return !interrupt_pending() || error_set(error, ERROR_FAILED, "interrupted");
}

void interrupt_deliver(void) {
    int number = received;
    if (number == 0)
        return;
    fflush(NULL);
    signal(number, SIG_DFL);
    raise(number);
    // The first process of a container does not die of its own signals.
    _exit(128 + number);
}
