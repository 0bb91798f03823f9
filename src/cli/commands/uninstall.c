// Chooses the packages. Removing them is left to the script that every package carries.
#include "base/interrupt.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/process.h"
#include "cli/commands/commands.h"
#include "package/inventory.h"
#include "package/script.h"
#include "package/writer.h"

#include <stdio.h>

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

static Strings choose(const Inventory *inventory, const Options *options) {
    Strings chosen = {0};
    for (size_t i = 0; i < inventory->packages.count; i++) {
        const InstalledPackage *package = &inventory->packages.items[i];
        if ((options->operands.count == 0 || strings_contain(&options->operands, package->name)) &&
            inventory_age(inventory, package) > options->older_than)
            strings_add(&chosen, package->name);
    }
    return chosen;
}

static Command make_command(const char *python, const char *root, const Strings *names) {
    Command command = {0};
    Text script = {0};
    script_add_uninstaller(&script);
    strings_add(&command.arguments, python);
    strings_add(&command.arguments, "-ISc");
    strings_add(&command.arguments, script.bytes);
    strings_format(&command.arguments, "--install-path=%s", root);
    strings_split(&command.arguments, "--quiet --", " ");
    for (size_t i = 0; i < names->count; i++)
        strings_add(&command.arguments, names->items[i]);
    text_free(&script);
    return command;
}

// The script's own messages and status are ours.
static int run_script(const char *root, const Strings *names) {
    char *python = program_find("python3");
    if (!python) {
        log_error("uninstalling needs python3, which is not on PATH");
        return EXIT_USAGE;
    }
    Command command = make_command(python, root, names);
    ProcessResult result = {0};
    Error error;
    interrupt_catch();
    bool ended = process_run(&command, &result, &error) &&
                 (result.signal == 0 || process_check(&result, "the uninstaller", &error));
    fputs(text_string(&result.output), stderr);
    text_free(&result.output);
    command_free(&command);
    free(python);
    if (!ended)
        return command_fail(&error);
    return result.status == EXIT_DONE || result.status == EXIT_USAGE ? result.status : EXIT_FAILED;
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
    if (names.count == 0)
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
    if (options->operands.count == 0 && options->older_than < 0) {
        log_error("name the packages, or give --older-than AGE; op_compiler list shows them");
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
