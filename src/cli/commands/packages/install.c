// Verifies a package, and leaves the rest to its own installer.
#include "base/file.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/packages/script.h"
#include "cli/commands/packages/verified.h"
#include "package/signature.h"

// The vendor's installer needs a root that exists, and runs in another folder than ours.
static bool add_root(Strings *arguments, const char *root, bool is_vendors, Error *error) {
    if (is_vendors && !folder_create(root, error))
        return false;
    char *path = is_vendors ? path_absolute(root) : string_copy(root);
    strings_format(arguments, "--install-path=%s", path);
    free(path);
    return true;
}

static int run_installer(const Verified *package, const char *root) {
    bool is_vendors = package->contents.wrapper.is_makeself;
    Strings arguments = {0};
    Error error;
    strings_add(&arguments, package->copy);
    int status = !root || add_root(&arguments, root, is_vendors, &error)
                     ? script_run(is_vendors ? "bash" : "sh", &arguments, "the installer")
                     : command_fail(&error);
    strings_free(&arguments);
    return status;
}

static void print_installed(const Options *options, const PackageContents *contents) {
    Text text = {0};
    JsonWriter writer = {&text};
    if (options->json) {
        json_open_object(&writer, NULL);
        json_write_string(&writer, "file", options->operands.items[0]);
        json_write_string(&writer, "installed", contents->name);
        json_write_bool(&writer, "signature_checked", options->keys.count > 0);
        json_close_object(&writer);
    } else {
        text_add(&text, "installed ");
        text_add_printable(&text, contents->name);
        text_add(&text, "\n");
    }
    command_print(&text);
}

int command_install(const Options *options) {
    const char *path = options->operands.items[0];
    if (options->keys.count == 0 && signature_exists(path))
        log_warning("%s is signed, but without --key PUB its signature is not checked", path);

    Verified package;
    int status = verified_open(&package, path, &options->keys);
    if (status == EXIT_DONE)
        status = run_installer(&package, options->install_path);
    if (status == EXIT_DONE)
        print_installed(options, &package.contents);
    verified_close(&package);
    return status;
}
