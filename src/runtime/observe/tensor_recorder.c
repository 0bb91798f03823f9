#include "runtime/observe/tensor_recorder.h"

#include "base/clock.h"
#include "runtime/observe/claim.h"

#include <inttypes.h>

// A second that another run has taken gives way to the next, so that no two share a folder.
static bool enter_step(TensorRecorder *recorder, const Launch *launch, Error *error) {
    if (recorder->folder && recorder->folder_step == launch->step)
        return true;
    recorder->folder_step = launch->step;

    Claim claim = CLAIM_TAKEN;
    for (time_t second = (time_t)(launch->start / 1000000000); claim == CLAIM_TAKEN; second++) {
        tensor_recorder_leave_folder(recorder);
        recorder->folder =
            string_format("%s/step%" PRIu64 "/%s/%" PRIu64, recorder->filter.folder, launch->step,
                          clock_stamp(second, "").text, recorder->device);
        claim = claim_folder(recorder->folder, error);
    }
    return claim == CLAIM_MADE;
}

bool tensor_recorder_before(TensorRecorder *recorder, const Launch *launch, Error *error) {
    if (!tensor_filter_passes(&recorder->filter, launch))
        return true;
    if (!enter_step(recorder, launch, error))
        return false;

    recorder->file_count++;
    recorder->writer = (TensorWriter){recorder->filter.inputs, recorder->filter.outputs};
    return tensor_writer_begin(&recorder->writer, recorder->folder, launch, error);
}

bool tensor_recorder_after(TensorRecorder *recorder, const Launch *launch, Error *error) {
    return tensor_writer_end(&recorder->writer, launch, error);
}

void tensor_recorder_leave_folder(TensorRecorder *recorder) {
    free(recorder->folder);
    recorder->folder = NULL;
}

void tensor_recorder_free(TensorRecorder *recorder) {
    tensor_filter_free(&recorder->filter);
    free(recorder->folder);
}
