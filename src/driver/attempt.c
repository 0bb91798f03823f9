#include "driver/attempt.h"

#include "base/interrupt.h"
#include "base/log.h"

PoolVerdict attempt_judge(const Attempt *attempt, PoolTurn turn, const char *subject,
                          const Error *failure, Error *fault) {
    if (interrupt_pending())
        return POOL_FAILED;
    if (!turn.alone && process_was_killed(&attempt->result)) {
        log_note("%s: %s; it will be tried again, alone", subject, failure->message);
        return POOL_AGAIN_ALONE;
    }
    if (failure->kind != ERROR_MACHINE)
        return POOL_FAILED;
    if (!turn.alone) {
        log_info("%s: %s; it will be tried again", subject, failure->message);
        return POOL_STARVED;
    }

    *fault = *failure;
    error_at(fault, "no package: the machine failed, even with one compiler at a time: %s",
             subject);
    return POOL_STOP;
}

// The first line is the vendor's, which users' scripts look for.
void attempt_write_log(const Attempt *attempt, const char *program, bool failed, Text *log) {
    text_format(log, "op_compiler call %s %s, command is : ", program,
                failed ? "failed" : "succeeded");
    strings_join(&attempt->command.arguments, " ", log);
    text_format(log, "\n%s", text_string(&attempt->result.output));
}
