#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

// A handler must not run in a child that shares our memory. SIGPIPE and SIGXFSZ are ignored by our
// own choice; whatever else is ignored, as under nohup, stays so.
static void reset_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_DFL)
            continue;
        if (action.sa_handler != SIG_IGN || number == SIGPIPE || number == SIGXFSZ)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
}

static bool set_streams(int input, int output) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (dup2(output, stream) < 0 || fcntl(stream, F_SETFD, 0) != 0)
            return false;
    if (input >= 0)
        return dup2(input, STDIN_FILENO) >= 0 && fcntl(STDIN_FILENO, F_SETFD, 0) == 0;
    close(STDIN_FILENO);
    return open("/dev/null", O_RDONLY) == STDIN_FILENO;
}

// Returns only on failure, with errno set.
static void execute(const Spawn *spawn, const sigset_t *mask) {
    reset_signals();
    if (setpgid(0, 0) != 0 || !set_streams(spawn->input, spawn->output))
        return;
    if (spawn->folder && chdir(spawn->folder) != 0)
        return;
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    execve(spawn->arguments[0], spawn->arguments, spawn->environment);
}

// Unlike fork, vfork copies no page tables, and cannot fail because we are large. The child makes
// only system calls.
static pid_t start_child(const Spawn *spawn, const sigset_t *mask, int report) {
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t child = vfork();
    if (child == 0) {
        execute(spawn, mask);
        int failure = errno;
        _exit(write(report, &failure, sizeof failure) < 0 ? 126 : 127);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return child;
}

int spawn_start(const Spawn *spawn, pid_t *child) {
    // A pipe, since emulators and ThreadSanitizer turn vfork into fork.
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;

    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    *child = start_child(spawn, &mask, report[1]);
    int failure = *child < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);

    close(report[1]);
    if (!failure && TEMP_FAILURE_RETRY(read(report[0], &failure, sizeof failure)) > 0)
        TEMP_FAILURE_RETRY(waitpid(*child, NULL, 0));
    close(report[0]);
    return failure;
}
