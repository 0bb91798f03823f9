// Where a remote is and how to be let in, from its URL and the environment.
// No message quotes a URL or a credential: a mistyped URL could have its password anywhere.
#pragma once

#include "base/text.h"

// Owns its strings. Those that do not apply are NULL.
typedef struct {
    char *base;          // an http(s) URL without credentials; "/name" is appended to it
    char *label;         // the URL without credentials: the only form that may be printed
    char *user;          // of basic credentials, or S3's access key
    char *password;      // of basic credentials, or S3's secret key
    char *bearer;        // a token for plain HTTP
    char *region;        // set for S3 alone
    char *session_token; // of temporary S3 credentials
    char *ca_file;       // the certificates to trust; NULL leaves the choice to libcurl
    char *ca_folder;     // more of them, named by hash
} Address;

// Connects to nothing. On failure there is nothing to free.
bool address_parse(const char *url, Address *address, Error *error);
void address_free(Address *address);
