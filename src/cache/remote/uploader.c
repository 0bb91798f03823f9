#include "cache/remote/uploader.h"

#include "base/units.h"
#include "cache/remote/channel.h"
#include "cache/remote/remote.h"

#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

// An upload larger than this goes alone.
enum { QUEUE_SIZE = 64 << 20 };

typedef struct Upload {
    STAILQ_ENTRY(Upload) link;
    char *name;
    Text bytes;
} Upload;

struct Uploader {
    Server *server;
    Channel *channel; // the thread's
    pthread_t thread;

    pthread_mutex_t mutex;       // guards what follows
    pthread_cond_t changed;      // for the thread, and for those who wait for room
    STAILQ_HEAD(, Upload) queue; // not yet started
    size_t held;                 // bytes, queued or being sent
    size_t failures;             // uploads that are lost
    bool started;                // the thread, which the first upload does
    bool closing;                // no more will be added
};

static void on_answer(void *context, size_t size, const Request *request, Answer answer) {
    (void)request;
    Uploader *uploader = context;
    pthread_mutex_lock(&uploader->mutex);
    uploader->held -= size;
    uploader->failures += answer != ANSWER_DONE;
    pthread_cond_broadcast(&uploader->changed);
    pthread_mutex_unlock(&uploader->mutex);
}

// NULL if none is queued. Waits for one if there is nothing else to do, until closing.
static Upload *take_next(Uploader *uploader) {
    bool idle = channel_is_idle(uploader->channel);
    pthread_mutex_lock(&uploader->mutex);
    while (idle && !uploader->closing && STAILQ_EMPTY(&uploader->queue))
        pthread_cond_wait(&uploader->changed, &uploader->mutex);
    Upload *upload = STAILQ_FIRST(&uploader->queue);
    if (upload)
        STAILQ_REMOVE_HEAD(&uploader->queue, link);
    pthread_mutex_unlock(&uploader->mutex);
    return upload;
}

static void start(Uploader *uploader, Upload *upload) {
    size_t size = upload->bytes.size;
    if (channel_is_usable(uploader->channel)) {
        channel_start(uploader->channel, upload->name, upload->bytes, size);
    } else {
        text_free(&upload->bytes);
        on_answer(uploader, size, NULL, ANSWER_FAILED);
    }
    free(upload->name);
    free(upload);
}

static void *serve(void *context) {
    Uploader *uploader = context;
    for (;;) {
        Upload *upload = channel_has_room(uploader->channel) ? take_next(uploader) : NULL;
        if (upload)
            start(uploader, upload);
        else if (!channel_is_idle(uploader->channel))
            channel_step(uploader->channel, on_answer, uploader);
        else
            return NULL;
    }
}

Uploader *uploader_open(Server *server) {
    Uploader *uploader = memory_allocate(1, sizeof *uploader);
    uploader->server = server;
    uploader->channel = channel_open(server, METHOD_PUT);
    pthread_mutex_init(&uploader->mutex, NULL);
    pthread_cond_init(&uploader->changed, NULL);
    STAILQ_INIT(&uploader->queue);
    return uploader;
}

// With the mutex held.
static bool can_send(Uploader *uploader, size_t size) {
    if (size > REMOTE_LARGEST) {
        server_warn(uploader->server, "an entry of %s is not uploaded, since the limit is %s",
                    units_size(size).text, units_size(REMOTE_LARGEST).text);
        return false;
    }
    if (uploader->started)
        return true;

    int failure = pthread_create(&uploader->thread, NULL, serve, uploader);
    if (failure)
        server_warn(uploader->server, "cannot start a thread for uploads: %s", strerror(failure));
    uploader->started = !failure;
    return uploader->started;
}

// With the mutex held.
static void enqueue(Uploader *uploader, const char *name, const void *bytes, size_t size) {
    while (uploader->held > 0 && uploader->held + size > QUEUE_SIZE)
        pthread_cond_wait(&uploader->changed, &uploader->mutex);

    Upload *upload = memory_allocate(1, sizeof *upload);
    upload->name = string_copy(name);
    text_append(&upload->bytes, bytes, size);
    STAILQ_INSERT_TAIL(&uploader->queue, upload, link);
    uploader->held += size;

    pthread_cond_broadcast(&uploader->changed);
    channel_wake(uploader->channel);
}

void uploader_add(Uploader *uploader, const char *name, const void *bytes, size_t size) {
    pthread_mutex_lock(&uploader->mutex);
    if (can_send(uploader, size))
        enqueue(uploader, name, bytes, size);
    else
        uploader->failures++;
    pthread_mutex_unlock(&uploader->mutex);
}

size_t uploader_close(Uploader *uploader) {
    pthread_mutex_lock(&uploader->mutex);
    uploader->closing = true;
    pthread_cond_broadcast(&uploader->changed);
    pthread_mutex_unlock(&uploader->mutex);
    if (uploader->started)
        pthread_join(uploader->thread, NULL);

    size_t failures = uploader->failures;
    channel_close(uploader->channel);
    pthread_cond_destroy(&uploader->changed);
    pthread_mutex_destroy(&uploader->mutex);
    free(uploader);
    return failures;
}
