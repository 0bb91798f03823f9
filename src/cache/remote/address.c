#include "cache/remote/address.h"

#include "base/file.h"
#include "base/process.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define S3_SCHEME "s3://"
#define TOKEN_VARIABLE "OP_COMPILER_REMOTE_TOKEN"
#define TOKEN_FILE_VARIABLE "OP_COMPILER_REMOTE_TOKEN_FILE"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define BUCKET_CHARACTERS HOST_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ._"

enum {
    TOKEN_FILE_LARGEST = 64 << 10,
    // Before 7.86, libcurl leaves S3's own headers out of the signature.
    CURL_THAT_SIGNS = 0x075600,
};

static bool consists_of(const char *string, const char *characters) {
    return *string && string[strspn(string, characters)] == '\0';
}

// The first of two variables that is set, or else the second.
static const char *either_variable(const char *first, const char *second) {
    return environment_value(first) ? first : second;
}

// Secrets are often stored with a final newline. One further in would start another header.
static bool take_secret(const char *value, const char *origin, char **secret, Error *error) {
    if (!value)
        return true;
    char *copy = string_copy(value);
    *secret = string_copy(string_trim(copy));
    free(copy);

    if (**secret == '\0')
        return error_set(error, ERROR_USAGE, "%s holds no credential", origin);
    for (const unsigned char *at = (const unsigned char *)*secret; *at; at++)
        if (*at <= ' ' || *at > '~')
            return error_set(error, ERROR_USAGE,
                             "%s must hold one word of ASCII: the credential and nothing else",
                             origin);
    return true;
}

static bool read_secret(const char *variable, char **secret, Error *error) {
    return take_secret(environment_value(variable), variable, secret, error);
}

// NULL if the URL has no such part.
static char *url_part(CURLU *url, CURLUPart part, unsigned flags) {
    char *theirs = NULL;
    if (curl_url_get(url, part, &theirs, flags) != CURLUE_OK)
        return NULL;
    char *ours = string_copy(theirs);
    curl_free(theirs);
    return ours;
}

static bool is_http(const char *url) {
    return strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0;
}

// Such a URL may well parse, with a part of its password as the host or the path.
static bool has_stray_delimiter(const char *url) {
    const char *path = strchr(strstr(url, "://") + 3, '/');
    if (path && strchr(path, '@'))
        return true;
    return strpbrk(url, "?#") != NULL;
}

// Sets `base`, `user` and `password`.
static bool split_url(const char *text, const char *origin, Address *address, Error *error) {
    CURLU *url = curl_url();
    if (!url)
        memory_exhausted();
    if (!has_stray_delimiter(text) && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK) {
        address->user = url_part(url, CURLUPART_USER, CURLU_URLDECODE);
        address->password = url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE);
        curl_url_set(url, CURLUPART_USER, NULL, 0);
        curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
        address->base = url_part(url, CURLUPART_URL, CURLU_NO_DEFAULT_PORT);
    }
    curl_url_cleanup(url);
    if (!address->base)
        return error_set(error, ERROR_USAGE,
                         "%s is not of the form http(s)://host[:port]/path; in a password or a "
                         "path, write a space as %%20, # as %%23, ? as %%3F and @ as %%40, and in "
                         "a password / as %%2F",
                         origin);

    while (string_ends_with(address->base, "/"))
        address->base[strlen(address->base) - 1] = '\0';
    return true;
}

static bool read_bearer(Address *address, Error *error) {
    const char *path = environment_value(TOKEN_FILE_VARIABLE);
    if (!path)
        return read_secret(TOKEN_VARIABLE, &address->bearer, error);
    if (environment_value(TOKEN_VARIABLE))
        return error_set(error, ERROR_USAGE,
                         "set " TOKEN_VARIABLE " or " TOKEN_FILE_VARIABLE ", not both");

    // The name is not quoted, in case it is the token itself.
    Text content = {0};
    bool ok = file_read(path, TOKEN_FILE_LARGEST, &content, error);
    if (ok)
        ok = take_secret(text_string(&content), path, &address->bearer, error);
    else
        error_set(error, ERROR_USAGE,
                  TOKEN_FILE_VARIABLE " must name a readable file of up to %d KiB",
                  TOKEN_FILE_LARGEST >> 10);
    text_free(&content);
    return ok;
}

static bool parse_http(const char *url, Address *address, Error *error) {
    if (!split_url(url, "the remote cache's URL", address, error) || !read_bearer(address, error))
        return false;
    if (address->user && address->bearer)
        return error_set(error, ERROR_USAGE,
                         "the remote cache has both a user in its URL and a token in %s; drop one",
                         either_variable(TOKEN_VARIABLE, TOKEN_FILE_VARIABLE));
    address->label = string_copy(address->base);
    return true;
}

static bool read_region(Address *address, Error *error) {
    const char *variable = either_variable("AWS_REGION", "AWS_DEFAULT_REGION");
    const char *region = environment_value(variable);
    address->region = string_copy(region ? region : "us-east-1");
    if (!consists_of(address->region, BUCKET_CHARACTERS))
        return error_set(error, ERROR_USAGE, "%s is not a region, such as eu-west-1", variable);
    return true;
}

static bool read_endpoint(Address *address, bool *is_amazon, Error *error) {
    const char *variable = either_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    const char *endpoint = environment_value(variable);
    *is_amazon = !endpoint;
    if (*is_amazon) {
        address->base = string_format("https://s3.%s.amazonaws.com%s", address->region,
                                      string_starts_with(address->region, "cn-") ? ".cn" : "");
        return true;
    }

    if (!is_http(endpoint))
        return error_set(error, ERROR_USAGE, "%s must start with https:// or http://", variable);
    if (!split_url(endpoint, variable, address, error))
        return false;
    if (address->user || address->password)
        return error_set(error, ERROR_USAGE, "%s must hold no credentials", variable);
    return true;
}

// Puts the bucket into the host's name or the path. Amazon prefers the first, but its certificates
// do not cover a name with dots.
static bool add_bucket(Text *url, const char *endpoint, const char *bucket, bool is_amazon,
                       Error *error) {
    bool in_host = is_amazon && consists_of(bucket, HOST_CHARACTERS);
    const char *style = environment_value("AWS_S3_ADDRESSING_STYLE");
    if (style && !string_equal(style, "auto")) {
        in_host = string_equal(style, "virtual");
        if (!in_host && !string_equal(style, "path"))
            return error_set(error, ERROR_USAGE,
                             "AWS_S3_ADDRESSING_STYLE must be auto, path or virtual");
    }

    const char *host = strstr(endpoint, "://") + 3;
    if (in_host)
        text_format(url, "%.*s%s.%s", (int)(host - endpoint), endpoint, bucket, host);
    else
        text_format(url, "%s/%s", endpoint, bucket);
    return true;
}

// `pieces` are the bucket and the folders of the prefix, which are plain text as for `aws s3`.
static bool locate_bucket(const Strings *pieces, Address *address, Error *error) {
    bool is_amazon;
    Text url = {0};
    if (!read_region(address, error) || !read_endpoint(address, &is_amazon, error))
        return false;
    if (!add_bucket(&url, address->base, pieces->items[0], is_amazon, error))
        return false;

    for (size_t i = 1; i < pieces->count; i++) {
        char *escaped = curl_easy_escape(NULL, pieces->items[i], 0);
        if (!escaped)
            memory_exhausted();
        text_format(&url, "/%s", escaped);
        curl_free(escaped);
    }
    free(address->base);
    address->base = text_release(&url);
    return true;
}

// With no key at all, requests go unsigned, as to a public bucket.
static bool read_s3_credentials(Address *address, Error *error) {
    if (!read_secret("AWS_ACCESS_KEY_ID", &address->user, error) ||
        !read_secret("AWS_SECRET_ACCESS_KEY", &address->password, error))
        return false;
    if (!address->user != !address->password)
        return error_set(error, ERROR_USAGE,
                         "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
    if (!address->user)
        return true;

    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    if (MIN(curl->version_num, LIBCURL_VERSION_NUM) < CURL_THAT_SIGNS)
        return error_set(error, ERROR_USAGE,
                         "signing for S3 needs libcurl 7.86, and this is %s, built "
                         "against " LIBCURL_VERSION "; use the .tar.gz, which brings its own",
                         curl->version);
    return read_secret("AWS_SESSION_TOKEN", &address->session_token, error);
}

static bool is_bucket_and_prefix(const Strings *pieces) {
    if (pieces->count == 0 || strings_contain(pieces, ".") || strings_contain(pieces, ".."))
        return false;
    return consists_of(pieces->items[0], BUCKET_CHARACTERS);
}

static bool parse_s3(const char *path, Address *address, Error *error) {
    Strings pieces = {0};
    strings_split(&pieces, path, "/");
    bool ok = is_bucket_and_prefix(&pieces);
    if (ok)
        ok = locate_bucket(&pieces, address, error) && read_s3_credentials(address, error);
    else
        error_set(error, ERROR_USAGE,
                  "the remote cache's URL is not of the form s3://bucket/prefix; a server goes in "
                  "AWS_ENDPOINT_URL, and keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    strings_free(&pieces);
    address->label = string_format(S3_SCHEME "%s", path);
    return ok;
}

// A libcurl that was built on one distribution does not know where another keeps them.
static const char *system_ca_file(void) {
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt", // Debian, Ubuntu, Alpine
        "/etc/pki/tls/certs/ca-bundle.crt",   // openEuler, Red Hat
        "/etc/ssl/ca-bundle.pem",             // SUSE
    };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], R_OK) == 0)
            return places[i];
    return NULL;
}

static bool find_certificates(Address *address, Error *error) {
    const char *variable = either_variable("CURL_CA_BUNDLE", "SSL_CERT_FILE");
    if (address->region)
        variable = either_variable("AWS_CA_BUNDLE", variable);
    const char *file = environment_value(variable), *folder = environment_value("SSL_CERT_DIR");
    if (file && string_starts_with(address->base, "https:") && access(file, R_OK) != 0)
        return error_set(error, ERROR_USAGE, "cannot read %s, which %s names", file, variable);

    if (!file)
        file = system_ca_file();
    if (file)
        address->ca_file = string_copy(file);
    if (folder)
        address->ca_folder = string_copy(folder);
    return true;
}

bool address_parse(const char *url, Address *address, Error *error) {
    *address = (Address){0};
    bool ok;
    if (is_http(url))
        ok = parse_http(url, address, error);
    else if (strncasecmp(url, S3_SCHEME, strlen(S3_SCHEME)) == 0)
        ok = parse_s3(url + strlen(S3_SCHEME), address, error);
    else
        ok = error_set(error, ERROR_USAGE,
                       "the remote cache's URL must start with https://, http:// or s3://");

    if (ok && find_certificates(address, error))
        return true;
    address_free(address);
    return false;
}

void address_free(Address *address) {
    free(address->base);
    free(address->label);
    free(address->user);
    free(address->password);
    free(address->bearer);
    free(address->region);
    free(address->session_token);
    free(address->ca_file);
    free(address->ca_folder);
    *address = (Address){0};
}
