// Storage on a server, as `get` and `put` of opaque bytes by name: plain HTTP, or S3.
//
// A remote can save time but never fail a build. Whatever goes wrong after it is open is a miss or
// a lost upload, and only the first trouble is a warning. A server that cannot be reached, or
// stops answering, is given up, so that it costs one time-out in all.
//
// A name is letters, digits and "-._", and is appended to the URL's path. It has no slash, since
// a WebDAV server would want each folder made first.
#pragma once

#include "base/text.h"

typedef struct Remote Remote;

// The most bytes under one name. A longer reply is a miss, and a longer upload fails.
enum { REMOTE_LARGEST = 128 << 20 };

// `url` is http(s)://[user:password@]host/path or s3://bucket/prefix; other credentials come from
// the environment. Connects to nothing, so it fails only on bad settings, with ERROR_USAGE.
Remote *remote_open(const char *url, Error *error);

// Has the bytes of `names[index]`, until it returns.
typedef void RemoteReceiver(void *context, size_t index, const char *bytes, size_t size);

// Looks all the names up concurrently, and calls `receive` on this thread for each that is found,
// in the order of arrival. Returns early on an interrupt. Batches from several threads take turns.
void remote_get(Remote *remote, const char *const *names, size_t count, RemoteReceiver *receive,
                void *context);

// Queues a copy for a background thread, and waits only while the queue is full. Thread-safe.
void remote_put(Remote *remote, const char *name, const void *bytes, size_t size);

// For trouble that the caller finds, such as a damaged entry, so that it shares the one warning.
// Thread-safe.
void remote_warn(Remote *remote, const char *format, ...) PRINTF_LIKE(2);

// Waits for the uploads, unless interrupted, and returns how many failed. Takes NULL too.
size_t remote_close(Remote *remote);
