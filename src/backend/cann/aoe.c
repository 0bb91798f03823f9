#include "backend/cann/aoe.h"

#include "backend/cann/opc.h"
#include "backend/cann/outputs.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// Not under $TMPDIR: every user of the machine must find the same file.
#define DEVICE_LOCK "/tmp/op_compiler-device0.lock"

// What aoe is given: the call as a dump, with the name for its kernel. The mode goes on to the
// same operators as opc's does.
static void write_input(const Call *call, const char *name, Text *input) {
    JsonWriter writer = {input};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "bin_filename", name);
    Call respelled = *call;
    respelled.impl_mode = opc_impl_mode(call->impl_mode);
    dump_write_members(&writer, &respelled, NULL);
    json_close_object(&writer);
}

// O_CREAT comes last, since Linux refuses it on another user's file in /tmp.
static int open_device_lock(void) {
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int lock = open(DEVICE_LOCK, flags | O_CREAT | O_EXCL, 0444);
    if (lock < 0)
        return open(DEVICE_LOCK, flags);
    fchmod(lock, 0444);
    return lock;
}

static bool wait_for_device(int lock, Error *error) {
    if (lock < 0)
        return error_system(error, "cannot open " DEVICE_LOCK);
    for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK)
            return error_system(error, "cannot lock " DEVICE_LOCK);
        if (!interrupt_check(error))
            return false;
        if (tries == 100)
            log_note("waiting for device 0, on which another op_compiler is tuning");
        clock_sleep(0.05);
    }
    return true;
}

static void make_command(const Aoe *aoe, const char *dumps, const char *output, Attempt *attempt) {
    Strings *arguments = &attempt->command.arguments;
    toolkit_command_start(attempt, aoe->program);
    strings_format(arguments, "--op_tune_file=%s", dumps);
    strings_format(arguments, "--op_tune_mode=%s", aoe->mode);
    strings_format(arguments, "--op_tune_kernel_path=%s", output);
    strings_split(arguments, "--device=0 --job_type=2 --precision_mode=must_keep_origin_dtype",
                  " ");
    // aoe does not work beside the profiler.
    strings_add(&attempt->command.environment, "PROFILING_MODE=false");
}

bool aoe_run(const Aoe *aoe, const Call *call, const char *name, Attempt *attempt, Error *error) {
    char *dumps = path_join(attempt->folder, "dumps");
    char *dump = string_format("%s/%s.json", dumps, name);
    char *output = path_join(attempt->folder, "output");
    Text input = {0};
    write_input(call, name, &input);
    make_command(aoe, dumps, output, attempt);
    int lock = open_device_lock();
    bool ok = wait_for_device(lock, error) && folder_create(dumps, error) &&
              folder_create(output, error) && file_write(dump, input.bytes, input.size, error) &&
              process_run(&attempt->command, &attempt->result, error) &&
              outputs_collect("aoe", output, name, attempt, error);
    if (lock >= 0)
        close(lock);
    text_free(&input);
    free(output);
    free(dump);
    free(dumps);
    return ok;
}
