#include "cache/remote/channel.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "cache/remote/remote.h"

#include <assert.h>

enum {
    // Requests wait on the network, so their number owes nothing to that of the processors.
    LANE_COUNT = 32,
    // Only one reply at a time may outgrow this, which bounds the memory of all of them.
    SMALL_REPLY = 2 << 20,
    // In seconds. It outlasts one lost DNS query, which takes five.
    PATIENCE = 6,
    // Fewer bytes than this in that time are no sign of life.
    LEAST_PROGRESS = 32 << 10,
    MOST_FAILURES_IN_A_ROW = 2 * LANE_COUNT,
    POLL_MILLISECONDS = 100,
};

typedef struct {
    Channel *channel; // NULL while the lane is free
    Request request;
    size_t tag;       // the caller's
    curl_off_t moved; // bytes so far, both ways
    bool paused;      // until no other reply is large
} Lane;

struct Channel {
    Server *server;
    Method method;
    CURLM *multi; // keeps the connections
    Lane lanes[LANE_COUNT];
    size_t busy;              // lanes in use
    const Lane *large;        // the one whose reply may be large, or NULL
    size_t failures_in_a_row; // of requests that ended
    bool refused;             // more requests would be in vain
    double waited;            // seconds since the last sign of life
    curl_off_t moved;         // bytes since then
};

Channel *channel_open(Server *server, Method method) {
    Channel *channel = memory_allocate(1, sizeof *channel);
    *channel = (Channel){.server = server, .method = method, .multi = curl_multi_init()};
    if (!channel->multi)
        memory_exhausted();
    // Twice the lanes, for a server that redirects to another.
    curl_multi_setopt(channel->multi, CURLMOPT_MAXCONNECTS, 2L * LANE_COUNT);
    return channel;
}

void channel_close(Channel *channel) {
    assert(channel_is_idle(channel));
    curl_multi_cleanup(channel->multi);
    free(channel);
}

bool channel_is_usable(const Channel *channel) {
    return !channel->refused && !channel->server->dead && !interrupt_pending();
}

bool channel_has_room(const Channel *channel) {
    return channel->busy < LANE_COUNT;
}

bool channel_is_idle(const Channel *channel) {
    return channel->busy == 0;
}

void channel_wake(Channel *channel) {
    curl_multi_wakeup(channel->multi);
}

static size_t collect_reply(const char *bytes, size_t unit, size_t count, void *context) {
    Lane *lane = context;
    Channel *channel = lane->channel;
    size_t size = unit * count, total = lane->request.reply.size + size;
    if (total > REMOTE_LARGEST) {
        lane->request.too_long = true;
        return 0;
    }

    if (total > SMALL_REPLY) {
        lane->paused = channel->large && channel->large != lane;
        if (lane->paused)
            return CURL_WRITEFUNC_PAUSE;
        channel->large = lane;
    }
    text_append(&lane->request.reply, bytes, size);
    return size;
}

void channel_start(Channel *channel, const char *name, Text upload, size_t tag) {
    assert(channel_has_room(channel));
    Lane *lane = channel->lanes;
    while (lane->channel)
        lane++;
    *lane = (Lane){
        .channel = channel,
        .request = request_make(&channel->server->address, channel->method, name, upload),
        .tag = tag,
    };
    channel->busy++;

    CURL *handle = lane->request.handle;
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect_reply);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, lane);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, lane);
    if (curl_multi_add_handle(channel->multi, handle) != CURLM_OK)
        memory_exhausted();
}

static void note_life(Channel *channel) {
    channel->waited = 0;
    channel->moved = 0;
}

static void end_lane(Lane *lane, Answer answer, ChannelListener *listener, void *context) {
    Channel *channel = lane->channel;
    curl_multi_remove_handle(channel->multi, lane->request.handle);
    listener(context, lane->tag, &lane->request, answer);
    request_free(&lane->request);

    if (channel->large == lane)
        channel->large = NULL;
    *lane = (Lane){0};
    channel->busy--;
}

static void note_answer(Channel *channel, Answer answer) {
    if (answer == ANSWER_FAILED)
        channel->failures_in_a_row++;
    else
        channel->failures_in_a_row = 0;
    if (answer == ANSWER_REFUSED || channel->failures_in_a_row >= MOST_FAILURES_IN_A_ROW)
        channel->refused = true;
    note_life(channel);
}

// Returns whether there were any.
static bool end_finished(Channel *channel, ChannelListener *listener, void *context) {
    size_t busy_before = channel->busy;
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(channel->multi, &left));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        Lane *lane = (Lane *)(void *)owner;
        Answer answer = request_judge(&lane->request, message->data.result, channel->server);
        note_answer(channel, answer);
        end_lane(lane, answer, listener, context);
    }
    return channel->busy < busy_before;
}

static void resume_one(Channel *channel) {
    for (Lane *lane = channel->lanes; !channel->large && lane < channel->lanes + LANE_COUNT;
         lane++) {
        if (!lane->paused)
            continue;
        lane->paused = false;
        channel->large = lane;
        curl_easy_pause(lane->request.handle, CURLPAUSE_CONT);
    }
}

static void note_progress(Channel *channel) {
    for (Lane *lane = channel->lanes; lane < channel->lanes + LANE_COUNT; lane++) {
        if (!lane->channel)
            continue;
        curl_off_t sent = 0;
        curl_easy_getinfo(lane->request.handle, CURLINFO_SIZE_UPLOAD_T, &sent);
        curl_off_t moved = sent + (curl_off_t)lane->request.reply.size;
        channel->moved += MAX(moved - lane->moved, 0);
        lane->moved = moved;
    }
    if (channel->moved >= LEAST_PROGRESS)
        note_life(channel);
}

// Only this wait counts against the server: not the listener's time, nor that of a stopped process.
static void wait_for_server(Channel *channel) {
    double start = clock_seconds();
    CURLMcode result = curl_multi_poll(channel->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    double seconds = clock_seconds() - start;
    channel->waited += MIN(seconds, 2e-3 * POLL_MILLISECONDS);
    if (result != CURLM_OK)
        server_give_up(channel->server, curl_multi_strerror(result));
}

static void advance(Channel *channel, ChannelListener *listener, void *context) {
    int running;
    resume_one(channel);
    CURLMcode result = curl_multi_perform(channel->multi, &running);
    if (result != CURLM_OK) {
        server_give_up(channel->server, curl_multi_strerror(result));
        return;
    }
    if (end_finished(channel, listener, context))
        return;

    note_progress(channel);
    if (channel->waited < PATIENCE)
        wait_for_server(channel);
    else
        server_give_up(channel->server, "it does not answer in time");
}

void channel_step(Channel *channel, ChannelListener *listener, void *context) {
    if (channel_is_usable(channel)) {
        advance(channel, listener, context);
        return;
    }
    for (Lane *lane = channel->lanes; lane < channel->lanes + LANE_COUNT; lane++)
        if (lane->channel)
            end_lane(lane, ANSWER_FAILED, listener, context);
}
