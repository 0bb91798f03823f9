// Concurrent requests of one method over kept connections, driven by one thread at a time.
//
// The time-out is the channel's and not each request's: it runs while nothing ends and next to
// nothing moves. So a large entry on a slow link gets through, while a server that is silent, or
// only trickles, is given up after one wait.
#pragma once

#include "cache/remote/request.h"

typedef struct Channel Channel;

// Called once for each request that was started, however it ends.
typedef void ChannelListener(void *context, size_t tag, const Request *request, Answer answer);

Channel *channel_open(Server *server, Method method);
// It must be idle.
void channel_close(Channel *channel);

// False for good once the server is dead or refuses this method, or we are interrupted.
bool channel_is_usable(const Channel *channel);
bool channel_has_room(const Channel *channel);
bool channel_is_idle(const Channel *channel);

// Takes `upload`. There must be room.
void channel_start(Channel *channel, const char *name, Text upload, size_t tag);
// Moves the requests on, waiting a moment at most. If the channel is not usable, they all fail.
void channel_step(Channel *channel, ChannelListener *listener, void *context);
// Cuts that wait short, from any thread.
void channel_wake(Channel *channel);
