// Addresses are only strings here: nothing connects.
#include "cache/remote/address.h"
#include "checks.h"

// `variables` is the whole environment, as NAME=value with commas between.
static bool parse(const char *url, const char *variables, Address *address, Error *error) {
    Strings entries = {0};
    strings_add(&entries, "LANG=C");
    strings_split(&entries, variables, ",");
    char **before = environ;
    environ = entries.items;
    bool ok = address_parse(url, address, error);
    environ = before;
    strings_free(&entries);
    return ok;
}

TEST(urls_lead_to_their_servers) {
    static const struct {
        const char *url, *variables, *base;
    } cases[] = {
        {"http://host", "", "http://host"},
        {"HTTPS://user:hidden@host:8443/a%20b//", "", "https://host:8443/a%20b"},
        {"http://[::1]:80/a", "", "http://[::1]/a"},
        {"s3://bucket", "", "https://bucket.s3.us-east-1.amazonaws.com"},
        {"s3://bucket/a b//c/", "AWS_DEFAULT_REGION=eu-west-1",
         "https://bucket.s3.eu-west-1.amazonaws.com/a%20b/c"},
        {"s3://bucket", "AWS_REGION=cn-north-1,AWS_DEFAULT_REGION=eu-west-1",
         "https://bucket.s3.cn-north-1.amazonaws.com.cn"},
        {"s3://a.b/c", "", "https://s3.us-east-1.amazonaws.com/a.b/c"},
        {"s3://bucket/a", "AWS_ENDPOINT_URL=http://host:9000/", "http://host:9000/bucket/a"},
        {"s3://bucket", "AWS_ENDPOINT_URL=http://any,AWS_ENDPOINT_URL_S3=http://own",
         "http://own/bucket"},
        {"s3://bucket/a", "AWS_ENDPOINT_URL=https://host,AWS_S3_ADDRESSING_STYLE=virtual",
         "https://bucket.host/a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Address address;
        Error error;
        if (!parse(cases[i].url, cases[i].variables, &address, &error))
            fail_msg("%s: %s", cases[i].url, error.message);
        assert_string_equal(address.base, cases[i].base);
        assert_null(strstr(address.label, "hidden"));
        address_free(&address);
    }
}

TEST(bad_settings_are_explained_without_their_secrets) {
    static const struct {
        const char *url, *variables, *part;
    } cases[] = {
        {"user:hidden@host", "", "must start with"},
        {"file:///hidden", "", "must start with"},
        {"http://", "", "not of the form"},
        {"http://user:12/hidden@host", "", "%2F"},
        {"http://user:12#hidden@host", "", "%23"},
        {"http://host/a?token=hidden", "", "%3F"},
        {"http://user:hidden@host", "OP_COMPILER_REMOTE_TOKEN=hidden", "drop one"},
        {"http://host", "OP_COMPILER_REMOTE_TOKEN=hidden\nHeader: value", "one word"},
        {"http://host", "OP_COMPILER_REMOTE_TOKEN_FILE=/hidden", "readable file"},
        {"https://host", "SSL_CERT_FILE=/absent", "/absent, which SSL_CERT_FILE"},
        {"s3://", "", "s3://bucket/prefix"},
        {"s3://key:hidden@bucket", "", "s3://bucket/prefix"},
        {"s3://key/hidden@bucket/..", "", "s3://bucket/prefix"},
        {"s3://bucket", "AWS_SECRET_ACCESS_KEY=hidden", "or neither"},
        {"s3://bucket", "AWS_REGION=host/", "AWS_REGION"},
        {"s3://bucket", "AWS_ENDPOINT_URL=host:9000", "AWS_ENDPOINT_URL must start"},
        {"s3://bucket", "AWS_ENDPOINT_URL=http://key:hidden@host", "no credentials"},
        {"s3://bucket", "AWS_S3_ADDRESSING_STYLE=host", "path or virtual"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Address address;
        Error error;
        if (parse(cases[i].url, cases[i].variables, &address, &error))
            fail_msg("%s was accepted", cases[i].url);
        assert_int_equal(error.kind, ERROR_USAGE);
        assert_contains(error.message, cases[i].part);
        assert_null(strstr(error.message, "hidden"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_lead_to_their_servers),
        cmocka_unit_test(bad_settings_are_explained_without_their_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
