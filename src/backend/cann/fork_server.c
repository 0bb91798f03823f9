#include "backend/cann/fork_server.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/interrupt.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SCRIPT "server.py"

// A fork takes milliseconds, so a server that needs this many seconds is stuck.
enum { FORK_PATIENCE = 30 };

const char *fork_server_source(void) {
    return embedded_find(embedded_fork_server, SCRIPT)->bytes;
}

// The launcher splits HI_PYTHON at spaces, which $TMPDIR may hold, so the script's path is
// relative. The command borrows `folder`.
static Command make_command(const Command *opc, const char *role, const char *folder) {
    const char *python = environment_value("HI_PYTHON");
    Command command = {.folder = folder, .timeout = opc->timeout};
    strings_add(&command.arguments, opc->arguments.items[0]);
    strings_add(&command.arguments, "--help");
    for (size_t i = 0; i < opc->environment.count; i++)
        strings_add(&command.environment, opc->environment.items[i]);
    strings_format(&command.environment, "HI_PYTHON=%s ../" SCRIPT " %s %s",
                   python ? python : "python3", role, python ? "set" : "unset");
    return command;
}

static bool explain_refusal(const ProcessResult *result, Error *error) {
    if (result->signal || result->timed_out)
        return process_check(result, "opc's start-up", error);
    if (result->output.size == 0)
        return error_set(error, ERROR_FAILED, "opc's start-up ended with status %d",
                         result->status);

    char *complaint = process_complaint(result);
    error_set(error, ERROR_FAILED, "%s", complaint);
    free(complaint);
    return false;
}

static bool probe(const Command *opc, const char *home, Error *error) {
    char *folder = path_join(home, "probe"), *record = path_join(home, "probed");
    Command command = make_command(opc, "probe", folder);
    ProcessResult result = {0};
    bool ok = folder_create(folder, error) && process_run(&command, &result, error);
    if (ok && !file_exists(record)) {
        ok = explain_refusal(&result, error);
        if (result.status == 0 && !result.signal)
            error_set(error, ERROR_FAILED, "opc runs no known script with $HI_PYTHON");
    }

    text_free(&result.output);
    command_free(&command);
    free(record);
    free(folder);
    return ok;
}

static bool open_line(int ends[2], Error *error) {
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(error, "cannot make a socket");
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){FORK_PATIENCE},
               sizeof(struct timeval));
    return true;
}

static bool await_ready(ForkServer *server, double timeout, Error *error) {
    double start = clock_seconds(), deadline = timeout > 0 ? start + timeout : 0;
    char word[8];
    if (descriptor_await(server->control, &server->launcher, deadline, &server->greeting) &&
        file_read_some(server->control, word, sizeof word) > 0)
        return true;

    ProcessResult result = {.output = server->greeting};
    server->greeting = (Text){0};
    child_finish(&server->launcher, deadline, &result);
    result.seconds = clock_seconds() - start;
    explain_refusal(&result, error);
    text_free(&result.output);
    return false;
}

static bool launch(ForkServer *server, const Command *command, Error *error) {
    int ends[2];
    if (!folder_create(command->folder, error) || !open_line(ends, error))
        return false;
    server->control = ends[0];
    bool ok = child_start(&server->launcher, command, ends[1], error);
    close(ends[1]);

    if (ok && await_ready(server, command->timeout, error))
        return true;
    close(ends[0]);
    return false;
}

bool fork_server_start(ForkServer *server, const Command *opc, const char *folder, Error *error) {
    char *script = path_join(folder, SCRIPT), *own_folder = path_join(folder, "serve");
    const char *source = fork_server_source();
    Command command = make_command(opc, "serve", own_folder);
    bool ok = folder_create(folder, error) && file_write(script, source, strlen(source), error) &&
              probe(opc, folder, error) && launch(server, &command, error);

    command_free(&command);
    free(own_folder);
    free(script);
    return ok;
}

static bool send_request(int control, const Command *command, int output, int line) {
    Text words = {0};
    text_append(&words, command->folder, strlen(command->folder) + 1);
    for (size_t i = 1; i < command->arguments.count; i++)
        text_append(&words, command->arguments.items[i], strlen(command->arguments.items[i]) + 1);

    const int descriptors[] = {output, line};
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof descriptors)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){words.bytes, words.size},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = sizeof rights};
    struct cmsghdr header = {.cmsg_len = CMSG_LEN(sizeof descriptors),
                             .cmsg_level = SOL_SOCKET,
                             .cmsg_type = SCM_RIGHTS};
    memcpy(rights, &header, sizeof header);
    memcpy(rights + CMSG_LEN(0), descriptors, sizeof descriptors);

    bool sent = sendmsg(control, &message, MSG_NOSIGNAL) >= 0;
    text_free(&words);
    return sent;
}

// Returns 0 if no process reports.
static pid_t receive_id(int line, double timeout) {
    char digits[16] = "";
    double patience = timeout > 0 ? MIN(timeout, FORK_PATIENCE) : FORK_PATIENCE;
    if (descriptor_await(line, NULL, clock_seconds() + patience, NULL))
        file_read_some(line, digits, sizeof digits - 1);
    return (pid_t)strtol(digits, NULL, 10);
}

static bool fork_child(const ForkServer *server, const Command *command, Child *child,
                       Error *error) {
    int line[2], output[2];
    if (!open_line(line, error))
        return false;
    bool piped = pipe2(output, O_CLOEXEC) == 0;
    bool sent = piped && send_request(server->control, command, output[1], line[1]);
    close(line[1]);
    if (piped)
        close(output[1]);

    bool adopted = sent && child_adopt(child, receive_id(line[0], command->timeout), output[0]);
    if (adopted)
        send(line[0], "", 1, MSG_NOSIGNAL);
    else if (piped)
        close(output[0]);
    close(line[0]);
    return adopted || error_set(error, ERROR_FAILED, "opc did not survive the fork");
}

bool fork_server_run(const ForkServer *server, const Command *command, ProcessResult *result,
                     Error *error) {
    text_free(&result->output);
    *result = (ProcessResult){0};
    double start = clock_seconds();
    Child child;
    if (!fork_child(server, command, &child, error))
        return false;

    text_add(&result->output, text_string(&server->greeting));
    child_finish(&child, command->timeout > 0 ? start + command->timeout : 0, result);
    result->seconds = clock_seconds() - start;
    return interrupt_check(error);
}

void fork_server_dismiss(const ForkServer *server) {
    if (server->launcher.id)
        shutdown(server->control, SHUT_RDWR);
}

void fork_server_close(ForkServer *server) {
    if (!server->launcher.id)
        return;
    child_kill(&server->launcher);
    close(server->control);
    text_free(&server->greeting);
}
