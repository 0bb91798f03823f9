#include "base/process.h"

#include "base/census.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/spawn.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Of a longer output, this much of each end is kept.
enum { OUTPUT_END_SIZE = 128 << 10 };

// The remote cache's credentials. No compiler needs them, and some log their environment.
static bool is_withheld(const char *variable) {
    static const char *const prefixes[] = {"OP_COMPILER_REMOTE_", "AWS_ACCESS_KEY_ID=",
                                           "AWS_SECRET_ACCESS_KEY=", "AWS_SESSION_TOKEN="};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (string_starts_with(variable, prefixes[i]))
            return true;
    return false;
}

// The array is the caller's to free; the strings are borrowed.
static char **merge_environment(const Strings *added) {
    ARRAY(char *) merged = {0};
    for (size_t i = 0; i < added->count; i++)
        ARRAY_PUSH(&merged, added->items[i]);
    // What a program says is read by us, so it must not be translated.
    ARRAY_PUSH(&merged, (char *)"LANGUAGE=C");
    size_t added_count = merged.count;
    for (char **variable = environ; *variable; variable++) {
        size_t length = strcspn(*variable, "=") + 1;
        bool replaced = false;
        for (size_t i = 0; i < added_count; i++)
            replaced |= strncmp(merged.items[i], *variable, length) == 0;
        if (!replaced && !is_withheld(*variable))
            ARRAY_PUSH(&merged, *variable);
    }
    ARRAY_PUSH(&merged, NULL);
    return merged.items;
}

// Returns 0 or an errno.
static int spawn(const Command *command, int input, int output, pid_t *child) {
    char **environment = merge_environment(&command->environment);
    Spawn plan = {command->arguments.items, environment, command->folder, input, output};
    int failure = spawn_start(&plan, child);
    free(environment);
    return failure;
}

// Has the kernel kill the child's group if we die, even of SIGKILL; PR_SET_PDEATHSIG would spare
// the child's own children. Only we hold this pipe, and whichever end closes first makes the other
// send its signal. Where that is not supported, the group is left to run to its own end.
static void tie_to_us(pid_t child, const int lifeline[2]) {
    for (int i = 0; i < 2; i++)
        if (fcntl(lifeline[i], F_SETOWN, -child) == 0 && fcntl(lifeline[i], F_SETSIG, SIGKILL) == 0)
            fcntl(lifeline[i], F_SETFL, O_ASYNC);
}

static void drop_middle(Text *output) {
    static const char gap[] = "\n[output left out]\n";
    char *after_head = mempcpy(output->bytes + OUTPUT_END_SIZE, gap, sizeof gap - 1);
    memmove(after_head, output->bytes + output->size - OUTPUT_END_SIZE, OUTPUT_END_SIZE);
    text_truncate(output, (size_t)(after_head - output->bytes) + OUTPUT_END_SIZE);
}

// Returns the number of bytes taken: 0 at the end of the output, -1 if none came in time.
static ssize_t collect(int pipe_end, int milliseconds, Text *output) {
    char buffer[16 << 10];
    if (poll(&(struct pollfd){pipe_end, POLLIN}, 1, milliseconds) <= 0)
        return -1;
    ssize_t size = file_read_some(pipe_end, buffer, sizeof buffer);
    for (ssize_t i = 0; i < size; i++)
        if (buffer[i] == '\0')
            buffer[i] = ' ';
    text_append(output, buffer, (size_t)MAX(size, 0));
    if (output->size > (size_t)3 * OUTPUT_END_SIZE)
        drop_middle(output);
    return MAX(size, 0);
}

// Leaves the child unreaped, so that the number of its group cannot be reused.
static bool has_ended(pid_t child) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// The end of the output is only a hint: a program may close it early, or leave it to a child.
static void watch(pid_t child, int pipe_end, double deadline, ProcessResult *result) {
    bool open = true;
    double pause = 50e-6, next_count = clock_seconds() + CENSUS_PERIOD;
    while (!has_ended(child) && !interrupt_pending() && !result->timed_out) {
        if (open) {
            open = collect(pipe_end, 50, &result->output) != 0;
        } else {
            clock_sleep(pause);
            pause = MIN(pause * 1.5, 0.02);
        }
        if (clock_seconds() >= next_count) {
            uint64_t memory = census_tree_memory(child);
            result->peak_memory = MAX(result->peak_memory, memory);
            next_count = clock_seconds() + CENSUS_PERIOD;
        }
        result->timed_out = deadline > 0 && clock_seconds() > deadline && !has_ended(child);
    }
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    // Bounded, since a process that left the group may still be writing.
    for (int i = 0; open && i < 64; i++)
        open = collect(pipe_end, 0, &result->output) > 0;
}

static void reap(pid_t child, ProcessResult *result) {
    int status = 0;
    struct rusage usage = {0};
    TEMP_FAILURE_RETRY(wait4(child, &status, 0, &usage));
    result->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->peak_memory = MAX(result->peak_memory, (uint64_t)usage.ru_maxrss << 10);
    while (TEMP_FAILURE_RETRY(wait4(-child, NULL, 0, &usage)) > 0)
        result->peak_memory = MAX(result->peak_memory, (uint64_t)usage.ru_maxrss << 10);
}

static Child take_charge(pid_t id, int output) {
    Child child = {id, output, {-1, -1}};
    if (pipe2(child.lifeline, O_CLOEXEC) == 0)
        tie_to_us(id, child.lifeline);
    return child;
}

bool child_start(Child *child, const Command *command, int input, Error *error) {
    // Orphans of the group come to us: in a container, nothing else may reap them.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(error, "cannot run %s", command->arguments.items[0]);

    pid_t id = 0;
    int failure = spawn(command, input, ends[1], &id);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        errno = failure;
        return error_system(error, "cannot run %s", command->arguments.items[0]);
    }
    *child = take_charge(id, ends[0]);
    return true;
}

bool child_adopt(Child *child, pid_t id, int output) {
    siginfo_t info;
    if (id <= 0 || waitid(P_PID, (id_t)id, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return false;
    if (getpgid(id) != id)
        return false;
    *child = take_charge(id, output);
    return true;
}

void child_finish(Child *child, double deadline, ProcessResult *result) {
    assert(child->id > 0);
    watch(child->id, child->output, deadline, result);
    reap(child->id, result);
    close(child->output);
    for (int i = 0; i < 2 && child->lifeline[i] >= 0; i++)
        close(child->lifeline[i]);
    child->id = 0;
}

void child_kill(Child *child) {
    assert(child->id > 0);
    ProcessResult ignored = {0};
    kill(-child->id, SIGKILL);
    child_finish(child, clock_seconds(), &ignored);
    text_free(&ignored.output);
}

bool descriptor_await(int descriptor, const Child *child, double deadline, Text *output) {
    struct pollfd watched[] = {{descriptor, POLLIN}, {child ? child->output : -1, POLLIN}};
    while (!interrupt_pending() && (deadline == 0 || clock_seconds() < deadline)) {
        int ready = poll(watched, COUNT_OF(watched), 50);
        if (ready <= 0 && child && has_ended(child->id))
            break;
        if (ready <= 0)
            continue;
        if (!watched[1].revents)
            return true;
        if (collect(watched[1].fd, 0, output) == 0)
            watched[1].fd = -1;
    }
    return false;
}

bool process_run(const Command *command, ProcessResult *result, Error *error) {
    text_free(&result->output);
    *result = (ProcessResult){0};
    double start = clock_seconds();
    Child child;
    if (!child_start(&child, command, -1, error)) {
        result->start_failure = errno;
        return false;
    }

    child_finish(&child, command->timeout > 0 ? start + command->timeout : 0, result);
    result->seconds = clock_seconds() - start;
    return interrupt_check(error);
}

// A shell reports a signal as 128 plus its number; gcc and clang say so in words.
bool process_was_killed(const ProcessResult *result) {
    const char *output = text_string(&result->output);
    bool said =
        strstr(output, "signal terminated program") || strstr(output, "failed due to signal");
    bool by_status = result->status > 128 && result->status < 128 + 32;
    return !result->timed_out && (result->signal || by_status || (result->status && said));
}

// gcc and clang name the signal that ended one of their own programs.
static bool ended_by(const ProcessResult *result, int number, const char *name) {
    if (result->signal == number || result->status == 128 + number)
        return true;
    return process_was_killed(result) && strstr(text_string(&result->output), name);
}

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

const char *process_shortage(const ProcessResult *result) {
    // As the C library, shells, the loader, Python, C++, gcc, binutils and LLVM put it.
    static const char *const signs[][2] = {
        {"No space left on device", "disk space"},
        {"Disk quota exceeded", "disk space"},
        {"File too large", "a higher limit on file size"},
        {"File size limit exceeded", "a higher limit on file size"},
        {"Too many open files", "file descriptors"},
        {"Resource temporarily unavailable", "processes"},
        {"Cannot fork", "processes"},
        {"can't start new thread", "processes"},
        {"Cannot allocate memory", "memory"},
        {"out of memory", "memory"},
        {"memory exhausted", "memory"},
        {"memory allocation failed", "memory"},
        {"MemoryError", "memory"},
        {"std::bad_alloc", "memory"},
        {"failed to map segment", "memory"},
        {"Input/output error", "a working disk"},
        {"Stale file handle", "a working disk"},
        {"Read-only file system", "a working disk"},
    };
    if (result->timed_out)
        return NULL;
    if (result->start_failure && result->start_failure != E2BIG)
        return "a program that can start";
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(text_string(&result->output), signs[i][0]))
            return signs[i][1];
    if (ended_by(result, SIGXFSZ, "File size limit"))
        return "a higher limit on file size";
    if (ended_by(result, SIGXCPU, "CPU time limit"))
        return "a higher limit on processor time";
    if (ended_by(result, SIGKILL, "Killed") || ended_by(result, SIGTERM, "Terminated"))
        return "memory";
    // Few programs survive a failed allocation well enough to report it.
    if (process_was_killed(result) && (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)))
        return "memory";
    return NULL;
}

// A Python traceback ends with its reason; other output has it in the first error.
char *process_complaint(const ProcessResult *result) {
    const char *output = text_string(&result->output);
    Strings lines = {0};
    strings_split(&lines, output, "\r\n");
    const char *chosen = NULL;
    for (size_t i = 0; !chosen && i < lines.count; i++) {
        if (string_starts_with(lines.items[i], "Traceback (most recent"))
            break;
        if (strstr(lines.items[i], "ERROR") || strcasestr(lines.items[i], "error:"))
            chosen = lines.items[i];
    }
    if (!chosen)
        chosen = lines.count > 0 ? string_trim(lines.items[lines.count - 1]) : "";
    char *complaint = string_format("%.600s", chosen);
    strings_free(&lines);
    return complaint;
}

bool process_check(const ProcessResult *result, const char *program, Error *error) {
    if (result->timed_out)
        return error_set(error, ERROR_FAILED, "%s timed out after %.0f s; --timeout allows longer",
                         program, result->seconds);
    if (result->signal)
        return error_set(error, ERROR_FAILED, "%s was killed by signal %d (%s)", program,
                         result->signal, strsignal(result->signal));
    if (result->status == 0)
        return true;
    char *complaint = process_complaint(result);
    error_set(error, ERROR_FAILED, "%s exited with status %d%s%s", program, result->status,
              *complaint ? ": " : "", complaint);
    free(complaint);
    return false;
}

void command_free(Command *command) {
    strings_free(&command->arguments);
    strings_free(&command->environment);
}

static char *absolute_if_executable(const char *path) {
    return access(path, X_OK) == 0 && !folder_exists(path) ? path_absolute(path) : NULL;
}

char *program_find(const char *name) {
    if (strchr(name, '/'))
        return absolute_if_executable(name);
    const char *search = getenv("PATH");
    Strings folders = {0};
    strings_split(&folders, search ? search : "/usr/bin:/bin", ":");
    char *found = NULL;
    for (size_t i = 0; !found && i < folders.count; i++) {
        char *path = path_join(folders.items[i], name);
        found = absolute_if_executable(path);
        free(path);
    }
    strings_free(&folders);
    return found;
}

const char *environment_value(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
