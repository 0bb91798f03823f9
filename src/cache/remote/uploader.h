// A queue of uploads, bounded in bytes, and the thread that sends them while kernels compile.
#pragma once

#include "cache/remote/server.h"

typedef struct Uploader Uploader;

Uploader *uploader_open(Server *server);
// Copies the bytes. Waits while the queue is full. Thread-safe.
void uploader_add(Uploader *uploader, const char *name, const void *bytes, size_t size);
// Waits for the queue to empty, and returns how many uploads failed.
size_t uploader_close(Uploader *uploader);
