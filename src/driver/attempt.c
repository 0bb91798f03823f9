#include "driver/attempt.h"

#include "base/interrupt.h"
#include "base/log.h"

// A compiler that was killed most likely wanted for memory.
bool attempt_earns_retry(const Attempt *attempt, const char *subject, const Error *failure) {
    if (interrupt_pending() || !process_was_killed(&attempt->result))
        return false;
    log_note("%s: %s; it will be tried again, alone", subject, failure->message);
    return true;
}

// The first line is the vendor's, which users' scripts look for.
void attempt_write_log(const Attempt *attempt, const char *program, bool failed, Text *log) {
    text_format(log, "op_compiler call %s %s, command is : ", program,
                failed ? "failed" : "succeeded");
    strings_join(&attempt->command.arguments, " ", log);
    text_format(log, "\n%s", text_string(&attempt->result.output));
}
