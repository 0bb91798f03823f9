// Chooses the packages. Removing them is left to the script that every package carries.
#include "base/json_writer.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/packages/script.h"
#include "package/inventory.h"
#include "package/script.h"
#include "package/writer.h"

// The name of a package's file is the likeliest mistake.
static bool refuse_name(const Inventory *inventory, const char *name, Error *error) {
    char *stem = package_name_of(name);
    char *advice = inventory_find(inventory, stem) ? string_format("did you mean %s?", stem)
                                                   : string_copy("op_compiler list shows what is");
    error_set(error, ERROR_FAILED,
              "\"%.240s\" is not installed under %s, so nothing was removed; %s", name,
              inventory->root, advice);
    free(advice);
    free(stem);
    return false;
}

static bool check_names(const Inventory *inventory, const Strings *names, Error *error) {
    for (size_t i = 0; i < names->count; i++)
        if (!inventory_find(inventory, names->items[i]))
            return refuse_name(inventory, names->items[i], error);
    return true;
}

// A half-removed package is no use to keep.
static Strings choose(const Inventory *inventory, const Options *options) {
    Strings chosen = {0};
    int64_t kept = 0;
    for (size_t i = 0; i < inventory->packages.count; i++) {
        const InstalledPackage *package = &inventory->packages.items[i];
        if (options->operands.count > 0 && !strings_contain(&options->operands, package->name))
            continue;
        if (kept < options->kept_count && !package->leaving)
            kept++;
        else if (inventory_age(inventory, package) > options->older_than)
            strings_add(&chosen, package->name);
    }
    return chosen;
}

static int run_script(const char *root, const Strings *names) {
    Strings arguments = {0};
    Text script = {0};
    script_add_uninstaller(&script);
    strings_add(&arguments, "-ISc");
    strings_add(&arguments, script.bytes);
    strings_format(&arguments, "--install-path=%s", root);
    strings_split(&arguments, "--quiet --", " ");
    for (size_t i = 0; i < names->count; i++)
        strings_add(&arguments, names->items[i]);

    int status = script_run("python3", &arguments, "the uninstaller");
    strings_free(&arguments);
    text_free(&script);
    return status;
}

// After a failure, some may still have gone.
static Strings list_gone(const Options *options, const Strings *chosen) {
    Inventory after;
    Strings gone = {0};
    Error ignored;
    bool known = inventory_read(&after, options->install_path, &ignored);
    for (size_t i = 0; known && i < chosen->count; i++)
        if (!inventory_find(&after, chosen->items[i]))
            strings_add(&gone, chosen->items[i]);
    inventory_free(&after);
    return gone;
}

static void print_removed(const Options *options, const char *root, const Strings *names) {
    Text text = {0};
    JsonWriter writer = {&text};
    if (options->json) {
        json_open_object(&writer, NULL);
        json_write_string(&writer, "root", root);
        json_write_bool(&writer, "dry_run", options->dry_run);
        json_write_strings(&writer, "removed", names);
        json_close_object(&writer);
    }
    for (size_t i = 0; !options->json && i < names->count; i++) {
        text_add(&text, options->dry_run ? "would remove " : "removed ");
        text_add_printable(&text, names->items[i]);
        text_add(&text, "\n");
    }
    command_print(&text);
}

static int uninstall(const Inventory *inventory, const Options *options) {
    Strings names = choose(inventory, options);
    int status = EXIT_DONE;
    if (names.count == 0 && options->older_than < 0)
        log_note("there are no more packages to remove under %s", inventory->root);
    else if (names.count == 0)
        log_note("no package under %s is that old", inventory->root);
    else if (!options->dry_run)
        status = run_script(inventory->root, &names);
    if (status != EXIT_DONE) {
        Strings gone = list_gone(options, &names);
        strings_free(&names);
        names = gone;
    }
    print_removed(options, inventory->root, &names);
    strings_free(&names);
    return status;
}

int command_uninstall(const Options *options) {
    if (options->operands.count == 0 && options->older_than < 0 && options->kept_count < 0) {
        log_error(
            "name the packages, or give --older-than AGE or --keep N; op_compiler list shows them");
        return EXIT_USAGE;
    }
    Inventory inventory;
    Error error;
    bool ok = inventory_read(&inventory, options->install_path, &error) &&
              check_names(&inventory, &options->operands, &error);
    int status = ok ? uninstall(&inventory, options) : command_fail(&error);
    inventory_free(&inventory);
    return status;
}
