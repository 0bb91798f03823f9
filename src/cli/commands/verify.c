// Is the package whole, consistent, and signed by this key?
#include "base/file.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/table.h"
#include "package/audit.h"
#include "package/signature.h"

enum { FAULTS_MOST_SHOWN = 20 };

typedef struct {
    const char *path;
    const char *signature;
    bool is_read;
    PackageContents contents;
    AuditFaults faults;
} Verdict;

static const char *judge_signature(Verdict *verdict, SignatureKey *key) {
    char *path = string_format("%s" SIGNATURE_SUFFIX, verdict->path);
    bool present = file_exists(path);
    free(path);
    Error error;
    if (!key)
        return present ? "unchecked" : "none";
    if (signature_check(key, verdict->path, &error))
        return "good";
    faults_add(&verdict->faults, "%s", error.message);
    return present ? "bad" : "none";
}

static const char *checksum_of(const Verdict *verdict) {
    return verdict->is_read ? checksum_name(verdict->contents.wrapper.checksum_kind) : NULL;
}

static void print_json(const Verdict *verdict) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "file", verdict->path);
    json_write_bool(&writer, "ok", verdict->faults.count == 0);
    json_write_string(&writer, "checksum", checksum_of(verdict));
    json_write_string(&writer, "signature", verdict->signature);
    json_write_unsigned(&writer, "fault_count", verdict->faults.count);
    json_write_strings(&writer, "faults", &verdict->faults.messages);
    json_close_object(&writer);
    command_print(&text);
}

static void print_table(const Verdict *verdict) {
    const PackageContents *contents = &verdict->contents;
    size_t faults = verdict->faults.count;
    Table table = table_start("ll", NULL);
    table_fact(&table, "file", "%s", verdict->path);
    if (checksum_of(verdict))
        table_fact(&table, "checksum", "good (%s)", checksum_of(verdict));
    table_fact(&table, "signature", "%s", verdict->signature);
    if (verdict->is_read)
        table_fact(&table, "checked", "%s, %s, %s",
                   units_count(contents->index.entries.count, "key").text,
                   units_count(contents->totals[ROLE_OBJECT].count, "kernel").text,
                   units_count(contents->totals[ROLE_DUMP].count, "dump").text);
    table_fact(&table, "result", "%s", faults ? units_count(faults, "fault").text : "ok");
    table_print(&table, stdout);
}

static void log_faults(const AuditFaults *faults) {
    for (size_t i = 0; i < MIN(faults->count, FAULTS_MOST_SHOWN); i++)
        log_error("%s", faults->messages.items[i]);
    if (faults->count > FAULTS_MOST_SHOWN)
        log_note("and %zu more; --json lists up to %d", faults->count - FAULTS_MOST_SHOWN,
                 FAULTS_MOST_KEPT);
}

int command_verify(const Options *options) {
    Error error;
    SignatureKey *key = NULL;
    if (options->public_key) {
        key = signature_public_key_load(options->public_key, &error);
        if (!key) {
            error_at(&error, "--key");
            return command_fail(&error);
        }
    }
    Verdict verdict = {options->operands.items[0]};
    verdict.signature = judge_signature(&verdict, key);
    verdict.is_read = package_audit(&verdict.contents, verdict.path, &verdict.faults);
    log_faults(&verdict.faults);
    (options->json ? print_json : print_table)(&verdict);
    signature_key_free(key);
    package_contents_free(&verdict.contents);
    strings_free(&verdict.faults.messages);
    return verdict.faults.count > 0 ? EXIT_FAILED : EXIT_DONE;
}
