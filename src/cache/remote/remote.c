#include "cache/remote/remote.h"

#include "cache/remote/channel.h"
#include "cache/remote/uploader.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

struct Remote {
    Server server;
    Channel *lookups;
    pthread_mutex_t lookups_mutex; // held for a whole batch
    Uploader *uploader;
};

typedef struct {
    RemoteReceiver *receive;
    void *context;
} Batch;

Remote *remote_open(const char *url, Error *error) {
    CURLcode result = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (result != CURLE_OK) {
        error_set(error, ERROR_MACHINE, "cannot start libcurl: %s", curl_easy_strerror(result));
        return NULL;
    }
    Remote *remote = memory_allocate(1, sizeof *remote);
    if (!address_parse(url, &remote->server.address, error)) {
        free(remote);
        curl_global_cleanup();
        return NULL;
    }

    remote->lookups = channel_open(&remote->server, METHOD_GET);
    pthread_mutex_init(&remote->lookups_mutex, NULL);
    remote->uploader = uploader_open(&remote->server);
    return remote;
}

static void deliver(void *context, size_t index, const Request *request, Answer answer) {
    const Batch *batch = context;
    if (answer == ANSWER_DONE)
        batch->receive(batch->context, index, text_string(&request->reply), request->reply.size);
}

void remote_get(Remote *remote, const char *const *names, size_t count, RemoteReceiver *receive,
                void *context) {
    Channel *channel = remote->lookups;
    Batch batch = {receive, context};
    pthread_mutex_lock(&remote->lookups_mutex);
    for (size_t i = 0; i < count && channel_is_usable(channel); i++) {
        assert(!strchr(names[i], '/'));
        channel_start(channel, names[i], (Text){0}, i);
        while (!channel_has_room(channel))
            channel_step(channel, deliver, &batch);
    }
    while (!channel_is_idle(channel))
        channel_step(channel, deliver, &batch);
    pthread_mutex_unlock(&remote->lookups_mutex);
}

void remote_put(Remote *remote, const char *name, const void *bytes, size_t size) {
    assert(!strchr(name, '/'));
    uploader_add(remote->uploader, name, bytes, size);
}

void remote_warn(Remote *remote, const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    server_warn(&remote->server, "%s", text_string(&message));
    text_free(&message);
}

size_t remote_close(Remote *remote) {
    if (!remote)
        return 0;
    size_t failures = uploader_close(remote->uploader);
    channel_close(remote->lookups);
    pthread_mutex_destroy(&remote->lookups_mutex);
    address_free(&remote->server.address);
    free(remote);
    curl_global_cleanup();
    return failures;
}
