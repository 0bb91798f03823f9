#include "cache/remote/request.h"

#include "base/hash.h"
#include "base/units.h"
#include "cache/remote/remote.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum {
    MOST_REDIRECTS = 3,
    // Before 7.83, libcurl takes credentials along to another port or scheme of the same host.
    CURL_THAT_GUARDS_CREDENTIALS = 0x075300,
};

static void add_header(Request *request, const char *name, const char *value) {
    char *line = string_format("%s: %s", name, value);
    request->headers = curl_slist_append(request->headers, line);
    if (!request->headers)
        memory_exhausted();
    free(line);
}

// Compilers start at any moment, and must not inherit a connection.
static curl_socket_t open_socket(void *unused, curlsocktype purpose, struct curl_sockaddr *peer) {
    (void)unused, (void)purpose;
    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
}

static void set_connection(CURL *handle, const Address *address) {
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "op_compiler/" OP_COMPILER_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    // Under HTTP/2, libcurl would go on buffering a reply that we have paused.
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Otherwise giving up would wait for a name server that does not answer.
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
#endif

    // Only without a folder does libcurl parse the certificates once for all connections.
    if (address->ca_file)
        curl_easy_setopt(handle, CURLOPT_CAINFO, address->ca_file);
    if (address->ca_file || address->ca_folder)
        curl_easy_setopt(handle, CURLOPT_CAPATH, address->ca_folder);
}

// Artifact servers send a download on to their storage. It never leaves TLS for plain HTTP.
static void follow_redirects(CURL *handle, const Address *address) {
    if (curl_version_info(CURLVERSION_NOW)->version_num < CURL_THAT_GUARDS_CREDENTIALS)
        return;
    bool secure = string_starts_with(address->base, "https:");
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(handle, CURLOPT_REDIR_PROTOCOLS_STR, secure ? "https" : "http,https");
#else
    curl_easy_setopt(handle, CURLOPT_REDIR_PROTOCOLS,
                     (long)(CURLPROTO_HTTPS | (secure ? 0 : CURLPROTO_HTTP)));
#endif
    curl_easy_setopt(handle, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
}

static void sign_for_s3(Request *request, const Address *address) {
    // S3 requires this header, which libcurl 7 does not add.
    Digest digest = digest_of(text_string(&request->upload), request->upload.size);
    add_header(request, "x-amz-content-sha256", digest_hex(&digest).text);
    if (address->session_token)
        add_header(request, "x-amz-security-token", address->session_token);

#if CURL_AT_LEAST_VERSION(7, 75, 0)
    char *scope = string_format("aws:amz:%s:s3", address->region);
    curl_easy_setopt(request->handle, CURLOPT_AWS_SIGV4, scope);
    free(scope);
#endif
}

static void set_credentials(Request *request, const Address *address) {
    if (address->bearer) {
        curl_easy_setopt(request->handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(request->handle, CURLOPT_XOAUTH2_BEARER, address->bearer);
    }
    if (!address->user)
        return;
    curl_easy_setopt(request->handle, CURLOPT_USERNAME, address->user);
    curl_easy_setopt(request->handle, CURLOPT_PASSWORD, address->password);
    if (address->region)
        sign_for_s3(request, address);
}

// As a POST by another name, so that libcurl can send it again if a kept connection has closed.
static void set_upload(Request *request) {
    CURL *handle = request->handle;
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, "PUT");
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->upload.size);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, text_string(&request->upload));
    add_header(request, "Content-Type", "application/octet-stream");
}

Request request_make(const Address *address, Method method, const char *name, Text upload) {
    Request request = {.handle = curl_easy_init(), .method = method, .upload = upload};
    if (!request.handle)
        memory_exhausted();
    char *url = string_format("%s/%s", address->base, name);
    curl_easy_setopt(request.handle, CURLOPT_URL, url);
    free(url);

    set_connection(request.handle, address);
    set_credentials(&request, address);
    if (method == METHOD_PUT)
        set_upload(&request);
    else if (!address->region) // S3's session token would follow a redirect to anywhere
        follow_redirects(request.handle, address);
    curl_easy_setopt(request.handle, CURLOPT_HTTPHEADER, request.headers);
    curl_easy_setopt(request.handle, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)REMOTE_LARGEST);
    return request;
}

static const char *action_of(const Request *request) {
    return request->method == METHOD_GET ? "a look-up" : "an upload";
}

// libcurl's longer messages are not used, since some quote a proxy's URL with its password.
static void report_broken_transfer(const Request *request, CURLcode result, Server *server) {
    if (request->too_long || result == CURLE_FILESIZE_EXCEEDED) {
        server_warn(server, "a reply is larger than %s", units_size(REMOTE_LARGEST).text);
        return;
    }
    switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
        server_give_up(server, "its TLS certificate cannot be verified for this host name (name a "
                               "private CA in SSL_CERT_FILE)");
        break;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SSL_CACERT_BADFILE: server_give_up(server, curl_easy_strerror(result)); break;
    default: server_warn(server, "%s failed: %s", action_of(request), curl_easy_strerror(result));
    }
}

// S3's word for an error, with what to do. The rest of its reply may repeat our credentials, so
// nothing is quoted from it.
typedef struct {
    const char *code, *advice;
} S3Error;

static const S3Error *find_s3_error(const Text *reply) {
    static const S3Error known[] = {
        {"AccessDenied", "check AWS_ACCESS_KEY_ID and its rights"},
        {"AuthorizationHeaderMalformed", "check AWS_REGION"},
        {"ExpiredToken", "renew AWS_SESSION_TOKEN"},
        {"InvalidAccessKeyId", "check AWS_ACCESS_KEY_ID"},
        {"InvalidToken", "check AWS_SESSION_TOKEN"},
        {"NoSuchBucket", "create the bucket"},
        {"PermanentRedirect", "check AWS_REGION"},
        {"RequestTimeTooSkewed", "set this machine's clock"},
        {"SignatureDoesNotMatch", "check AWS_SECRET_ACCESS_KEY"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        char element[64];
        snprintf(element, sizeof element, "<Code>%s</Code>", known[i].code);
        if (strstr(text_string(reply), element))
            return &known[i];
    }
    return NULL;
}

static bool means_absent(long status, const S3Error *s3_error) {
    // S3 hides from those who may not list a bucket whether a key exists.
    if (s3_error)
        return status == 403 && string_equal(s3_error->code, "AccessDenied");
    return status == 404 || status == 410;
}

// For a status that every request of the method would get; else NULL.
static const char *advice_on_refusal(long status) {
    if (status == 401 || status == 403)
        return "check the credentials and their rights";
    if (status == 405 || status == 501)
        return "allow the method on the server, or use --remote-read-only";
    if (status == 404 || status == 409)
        return "create the URL's folder on the server";
    if (status / 100 == 3)
        return "give the URL that it redirects to";
    return NULL;
}

Answer request_judge(const Request *request, CURLcode result, Server *server) {
    if (result != CURLE_OK) {
        report_broken_transfer(request, result, server);
        return ANSWER_FAILED;
    }

    long status = 0;
    curl_easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2)
        return ANSWER_DONE;
    const S3Error *s3_error = find_s3_error(&request->reply);
    if (request->method == METHOD_GET && means_absent(status, s3_error))
        return ANSWER_ABSENT;

    const char *action = action_of(request), *advice = advice_on_refusal(status);
    if (s3_error)
        server_warn(server, "%s got HTTP %ld, %s; %s", action, status, s3_error->code,
                    s3_error->advice);
    else if (advice)
        server_warn(server, "%s got HTTP %ld; %s", action, status, advice);
    else
        server_warn(server, "%s got HTTP %ld", action, status);
    return s3_error || advice ? ANSWER_REFUSED : ANSWER_FAILED;
}

void request_free(Request *request) {
    curl_easy_cleanup(request->handle);
    curl_slist_free_all(request->headers);
    text_free(&request->upload);
    text_free(&request->reply);
    *request = (Request){0};
}
