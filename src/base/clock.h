#pragma once

#include <stdio.h>
#include <time.h>

static inline double clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Seconds from an arbitrary start; never goes back.
static inline double clock_seconds(void) {
    return clock_read(CLOCK_MONOTONIC);
}

// For timing: it stands still while other programs have the processor.
static inline double clock_thread_seconds(void) {
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

// May return early if a signal arrives.
static inline void clock_sleep(double seconds) {
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

typedef struct {
    char text[80];
} TimeStamp;

// The local time as YYYYMMDD, `separator` and HHMMSS, for the name of a file.
static inline TimeStamp clock_stamp(time_t when, const char *separator) {
    struct tm local = {0};
    TimeStamp stamp;
    localtime_r(&when, &local);
    snprintf(stamp.text, sizeof stamp.text, "%04d%02d%02d%s%02d%02d%02d", local.tm_year + 1900,
             local.tm_mon + 1, local.tm_mday, separator, local.tm_hour, local.tm_min, local.tm_sec);
    return stamp;
}
