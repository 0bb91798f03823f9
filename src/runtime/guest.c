#include "runtime/guest.h"

#include "base/text.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static const int write_signals[] = {SIGXFSZ, SIGPIPE};

bool guest_run(FallibleTask *task, void *context, Error *error) {
    int cancellation;
    fenv_t mode;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    fegetenv(&mode);
    fesetenv(FE_DFL_ENV);

    bool ok = memory_attempt(task, context, error);

    fesetenv(&mode);
    pthread_setcancelstate(cancellation, NULL);
    return ok;
}

// A write sends its signal to its own thread, so that thread can hold it back and then take it.
// One that was pending already is the program's.
bool guest_write(FallibleTask *task, void *context, Error *error) {
    sigset_t ours, before, pending;
    sigemptyset(&ours);
    for (size_t i = 0; i < COUNT_OF(write_signals); i++)
        sigaddset(&ours, write_signals[i]);
    pthread_sigmask(SIG_BLOCK, &ours, &before);
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(write_signals); i++)
        if (sigismember(&pending, write_signals[i]))
            sigdelset(&ours, write_signals[i]);

    bool ok = guest_run(task, context, error);

    while (!ok && sigtimedwait(&ours, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

static bool print_line(void *message, Error *error) {
    Text line = {0};
    text_add_printable(&line, message);
    bool ok = fprintf(stderr, "libstatic_kernel: %s\n", text_string(&line)) > 0;
    text_free(&line);
    return ok || error_system(error, "stderr");
}

void guest_complain(const char *format, ...) {
    Error ignored;
    char message[2 * sizeof ignored.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    guest_write(print_line, message, &ignored);
}
