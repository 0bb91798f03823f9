#include "base/progress.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

// Seconds between updates.
#define TERMINAL_PAUSE 0.05
#define LOG_PAUSE 5.0

static Quantity time_left(const Progress *progress, double now) {
    double each = (now - progress->start) / (double)progress->done;
    double left = each * (double)(progress->total - progress->done);
    return units_duration(progress->deadline > 0 ? MIN(left, MAX(progress->deadline - now, 0))
                                                 : left);
}

static void draw_bar(const Progress *progress, double now) {
    Text line = {0};
    text_add(&line, "[");
    for (size_t i = 0; i < BAR_WIDTH; i++)
        text_add(&line, (i + 1) * progress->total <= progress->done * BAR_WIDTH ? "#" : ".");
    text_format(&line, "] %zu/%zu %s", progress->done, progress->total, progress->verb);
    if (progress->done > 0)
        text_format(&line, ", %s left", time_left(progress, now).text);
    // A line that wraps could not be erased.
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        text_truncate(&line, MIN(line.size, window.ws_col - 1U));
    log_status(line.bytes);
    text_free(&line);
}

void progress_start(Progress *progress, const char *verb, size_t total) {
    const char *kind = getenv("TERM");
    double now = clock_seconds();
    *progress = (Progress){verb, .total = total, .start = now, .last_shown = now};
    progress->terminal = isatty(STDERR_FILENO) && !(kind && string_equal(kind, "dumb"));
    pthread_mutex_init(&progress->mutex, NULL);
    if (progress->terminal && total > 0)
        draw_bar(progress, now);
}

void progress_step(Progress *progress) {
    pthread_mutex_lock(&progress->mutex);
    double now = clock_seconds(), pause = now - progress->last_shown;
    size_t tenths = ++progress->done * 10 / progress->total;
    if (progress->terminal && (pause >= TERMINAL_PAUSE || progress->done == 1)) {
        draw_bar(progress, now);
        progress->last_shown = now;
    } else if (pause >= LOG_PAUSE && tenths > progress->tenths_shown && tenths < 10) {
        log_note("%zu/%zu %s, %s left", progress->done, progress->total, progress->verb,
                 time_left(progress, now).text);
        progress->last_shown = now;
        progress->tenths_shown = tenths;
    }
    pthread_mutex_unlock(&progress->mutex);
}

void progress_finish(Progress *progress) {
    log_status("");
    pthread_mutex_destroy(&progress->mutex);
}
