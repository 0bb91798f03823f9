#include "base/log.h"

#include "base/file.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

const char *const log_level_names[] = {"debug", "info", "warning", "error", "null", NULL};

static LogLevel threshold = LOG_NULL;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char status[256];

void log_set_level(LogLevel level) {
    threshold = level;
}

LogLevel log_level(void) {
    return threshold;
}

// One write, so that the lines of processes that share a log do not mix.
static void print(const char *label, const char *format, va_list arguments) {
    Text message = {0}, line = {0};
    text_vformat(&message, format, arguments);
    fflush(stdout);
    pthread_mutex_lock(&mutex);
    text_format(&line, "%sop_compiler: %s", *status ? CLEAR_LINE : "", label);
    text_add_printable(&line, text_string(&message));
    text_format(&line, "\n%s", status);
    file_write_all(STDERR_FILENO, line.bytes, line.size);
    pthread_mutex_unlock(&mutex);
    text_free(&line);
    text_free(&message);
}

#define DEFINE_LOGGER(name, label, wanted)   \
    void name(const char *format, ...) {     \
        va_list arguments;                   \
        va_start(arguments, format);         \
        if (wanted)                          \
            print(label, format, arguments); \
        va_end(arguments);                   \
    }

DEFINE_LOGGER(log_error, "error: ", true)
DEFINE_LOGGER(log_warning, "warning: ", true)
DEFINE_LOGGER(log_note, "", true)
DEFINE_LOGGER(log_info, "", threshold <= LOG_INFO)
DEFINE_LOGGER(log_debug, "debug: ", threshold <= LOG_DEBUG)

void log_status(const char *line) {
    pthread_mutex_lock(&mutex);
    if (*status || *line)
        fprintf(stderr, CLEAR_LINE "%s", line);
    snprintf(status, sizeof status, "%s", line);
    pthread_mutex_unlock(&mutex);
}
