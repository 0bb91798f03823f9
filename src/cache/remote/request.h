// One GET or PUT: how libcurl is to make it, and what its outcome means.
#pragma once

#include "cache/remote/server.h"

#include <curl/curl.h>

typedef enum { METHOD_GET, METHOD_PUT } Method;

typedef struct {
    CURL *handle;               // NULL until started
    Method method;              // what is asked
    struct curl_slist *headers; // must outlive the transfer
    Text upload;                // the body of a PUT
    Text reply;                 // filled by whoever runs the transfer
    bool too_long;              // the reply was cut off
} Request;

typedef enum {
    ANSWER_DONE,    // found, or stored
    ANSWER_ABSENT,  // an ordinary miss
    ANSWER_FAILED,  // but the next request may work
    ANSWER_REFUSED, // and so will be every request of this method
} Answer;

// Takes `upload`. The caller adds a write function, and runs the transfer.
Request request_make(const Address *address, Method method, const char *name, Text upload);
// Also warns of a failure, and gives up a server that cannot be reached.
Answer request_judge(const Request *request, CURLcode result, Server *server);
void request_free(Request *request);
