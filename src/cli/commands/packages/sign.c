// Signs a package that exists already, so that a build needs no private key.
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/packages/verified.h"
#include "package/publish.h"

static void print_signed(const char *path, bool json) {
    char *signature = string_format("%s" SIGNATURE_SUFFIX, path);
    Text text = {0};
    JsonWriter writer = {&text};
    if (json) {
        json_open_object(&writer, NULL);
        json_write_string(&writer, "file", path);
        json_write_string(&writer, "signature_file", signature);
        json_close_object(&writer);
    } else {
        text_add(&text, "wrote ");
        text_add_printable(&text, signature);
        text_add(&text, "\n");
    }
    command_print(&text);
    free(signature);
}

int command_sign(const Options *options) {
    if (options->keys.count != 1) {
        log_error("a package has one signature; name one private key, with --key KEY.pem");
        return EXIT_USAGE;
    }
    Error error;
    SignatureKey *key = signature_private_key_load(options->keys.items[0], &error);
    if (!key) {
        error_at(&error, "--key");
        return command_fail(&error);
    }

    const char *path = options->operands.items[0];
    Verified package;
    int status = verified_open(&package, path, &(Strings){0});
    if (status == EXIT_DONE && !package_sign(path, package.copy, key, &error))
        status = command_fail(&error);
    if (status == EXIT_DONE)
        print_signed(path, options->json);
    verified_close(&package);
    signature_key_free(key);
    return status;
}
