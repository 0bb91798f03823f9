// Is the package whole, consistent, and signed by one of these keys? Is the installed tree sound?
#include "base/file.h"
#include "base/json_writer.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/commands/packages/verified.h"
#include "cli/table.h"
#include "package/signature.h"
#include "package/tree_audit.h"

typedef struct {
    const char *path;
    const char *checksum;  // its name, or NULL
    const char *signature; // NULL for a tree
    bool is_read;          // so that there are totals
    AuditTotals totals;
    AuditFaults faults;
} Verdict;

static const char *judge_signature(Verdict *verdict, const SignatureKeys *keys) {
    bool present = signature_exists(verdict->path);
    if (keys->count == 0)
        return present ? "unchecked" : "none";

    Text bytes = {0};
    Error error;
    bool good = file_read(verdict->path, SIGNED_LARGEST, &bytes, &error) &&
                signature_check(keys, verdict->path, &bytes, &error);
    text_free(&bytes);
    if (good)
        return "good";
    faults_add(&verdict->faults, "%s", error.message);
    return present ? "bad" : "none";
}

static bool judge_package(Verdict *verdict, const Strings *key_paths, Error *error) {
    SignatureKeys keys;
    bool has_keys = signature_public_keys_load(&keys, key_paths, error);
    if (has_keys)
        verdict->signature = judge_signature(verdict, &keys);
    signature_keys_free(&keys);
    if (!has_keys)
        return error_at(error, "--key");

    PackageContents contents;
    verdict->is_read = package_audit(&contents, verdict->path, &verdict->faults);
    if (verdict->is_read)
        verdict->checksum = checksum_name(contents.wrapper.checksum_kind);
    audit_totals_add(&verdict->totals, &contents);
    package_contents_free(&contents);
    return true;
}

static bool judge_tree(Verdict *verdict, const Strings *key_paths, Error *error) {
    if (key_paths->count > 0)
        return error_set(error, ERROR_USAGE, "--key checks a .run file, and %s is a folder",
                         verdict->path);

    Inventory inventory;
    verdict->is_read = inventory_read(&inventory, verdict->path, error);
    if (verdict->is_read)
        verdict->totals = tree_audit(&inventory, &verdict->faults);
    inventory_free(&inventory);
    return verdict->is_read;
}

static void print_json(const Verdict *verdict) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "file", verdict->path);
    json_write_bool(&writer, "ok", verdict->faults.count == 0);
    json_write_string(&writer, "checksum", verdict->checksum);
    json_write_string(&writer, "signature", verdict->signature);
    json_write_unsigned(&writer, "fault_count", verdict->faults.count);
    json_write_strings(&writer, "faults", &verdict->faults.messages);
    json_close_object(&writer);
    command_print(&text);
}

static void print_table(const Verdict *verdict) {
    size_t faults = verdict->faults.count;
    Table table = table_start("ll", NULL);
    table_fact(&table, verdict->signature ? "file" : "root", "%s", verdict->path);
    if (verdict->checksum)
        table_fact(&table, "checksum", "good (%s)", verdict->checksum);
    if (verdict->signature)
        table_fact(&table, "signature", "%s", verdict->signature);
    if (verdict->is_read)
        table_fact(&table, "checked", "%s, %s, %s", units_count(verdict->totals.keys, "key").text,
                   units_count(verdict->totals.kernels, "kernel").text,
                   units_count(verdict->totals.dumps, "dump").text);
    table_fact(&table, "result", "%s", faults ? units_count(faults, "fault").text : "ok");
    table_print(&table, stdout);
}

int command_verify(const Options *options) {
    Verdict verdict = {options->operands.items[0]};
    Error error;
    if (!(folder_exists(verdict.path) ? judge_tree : judge_package)(&verdict, &options->keys,
                                                                    &error))
        return command_fail(&error);

    faults_log(&verdict.faults);
    (options->json ? print_json : print_table)(&verdict);
    strings_free(&verdict.faults.messages);
    return verdict.faults.count > 0 ? EXIT_FAILED : EXIT_DONE;
}
