// Messages on stderr, one line each, safe for a terminal whatever they quote. Thread-safe.
#pragma once

#include "base/error.h"

// Errors, warnings and notes are printed at every level.
typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR, LOG_NULL } LogLevel;

// As -l spells them, ending with NULL.
extern const char *const log_level_names[];

void log_set_level(LogLevel level);
LogLevel log_level(void);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_note(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_debug(const char *format, ...) PRINTF_LIKE(1);

// For a terminal: a line that stays below the messages until it is replaced. "" removes it.
void log_status(const char *line);
