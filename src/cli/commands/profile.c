#include "analysis/speedup/speedup.h"
#include "base/json_writer.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/table.h"
#include "formats/profile/unfuse.h"

#include <inttypes.h>
#include <math.h>

#define FULL_BAR "####################"

static Quantity time_of(double microseconds) {
    return isnan(microseconds) ? (Quantity){"-"} : units_duration(microseconds / 1e6);
}

static double share_of(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static size_t count_shown(size_t count, const Options *options) {
    return options->most_rows > 0 ? MIN(count, (size_t)options->most_rows) : count;
}

static void end_table(Table *table, size_t hidden, Text *text) {
    table_write(table, text);
    if (hidden > 0)
        text_format(text, "and %zu more; --top 0 shows all\n", hidden);
    text_add(text, "\n");
}

static void write_part(const char *label, double microseconds, const Profile *profile, Text *text) {
    text_format(text, "  %s: %s (%.1f%%)\n", label, time_of(microseconds).text,
                100 * share_of(microseconds, profile->microseconds));
}

static void write_total(const char *label, const Profile *profile, Text *text) {
    text_format(text, "%s: %s (%.3f us) in %s of %s, from %s\n", label,
                time_of(profile->microseconds).text, profile->microseconds,
                units_count(profile->calls, "call").text,
                units_count(profile->signatures.count, "signature").text,
                units_count(profile->files.count, "file").text);
    if (profile->static_microseconds > 0)
        write_part("in static kernels", profile->static_microseconds, profile, text);
    else
        text_add(text, "  no kernel is marked as static\n");
    if (profile->communication_microseconds > 0)
        write_part("in communication", profile->communication_microseconds, profile, text);
}

static void write_ranking(const Profile *profile, const Options *options, Text *text) {
    Table table = table_start("rrrrrll", "time|share|so far|calls|each|bar|signature");
    size_t shown = count_shown(profile->signatures.count, options);
    double so_far = 0;
    for (size_t i = 0; i < shown; i++) {
        const Signature *signature = profile->signatures.items[i];
        double time = signature->microseconds, most = profile->signatures.items[0]->microseconds;
        so_far += time;
        table_cell(&table, "%s", time_of(time).text);
        table_cell(&table, "%.1f%%", 100 * share_of(time, profile->microseconds));
        table_cell(&table, "%.1f%%", 100 * share_of(so_far, profile->microseconds));
        table_cell(&table, "%" PRIu64, signature->calls);
        table_cell(&table, "%s", time_of(time / (double)signature->calls).text);
        table_cell(&table, "%.*s", (int)ceil((sizeof FULL_BAR - 1) * share_of(time, most)),
                   FULL_BAR);
        table_cell(&table, "%s", signature->text);
    }
    end_table(&table, profile->signatures.count - shown, text);
    write_total("total", profile, text);
}

static const char *verdict_name(Verdict verdict) {
    static const char *const names[] = {[VERDICT_FASTER] = "faster", [VERDICT_SLOWER] = "slower"};
    return names[verdict];
}

static void write_change(const Change *change, Table *table) {
    double before = usage_mean(&change->before), after = usage_mean(&change->after);
    table_cell(table, "%s", time_of(before).text);
    table_cell(table, "%s", time_of(after).text);
    if (change_is_paired(change) && before > 0)
        table_cell(table, "%+.1f%%", 100 * (after / before - 1));
    else
        table_cell(table, "%s",
                   !change->after.calls    ? "gone"
                   : !change->before.calls ? "new"
                                           : "-");
    table_cell(table, "%s", change->verdict ? verdict_name(change->verdict) : "-");
    table_cell(table, "%" PRIu64, change->before.calls);
    table_cell(table, "%" PRIu64, change->after.calls);
    table_cell(table, "%s", change->text);
}

static void write_balance(const char *label, const Balance *balance, Text *text) {
    text_format(text, "%s, for the calls in both, as often as before: %s -> %s (%+.1f%%), %s\n",
                label, time_of(balance->before).text, time_of(balance->before + balance->loss).text,
                100 * balance->loss / balance->before,
                balance->verdict ? verdict_name(balance->verdict) : "which could be noise");
}

static void write_verdict(const Speedup *speedup, Text *text) {
    if (speedup->outliers > 0)
        text_format(text, "set aside: %s\n", units_count(speedup->outliers, "outlier").text);
    if (speedup->communication.before > 0)
        write_balance("communication", &speedup->communication, text);

    if (speedup->is_comparable)
        write_balance("compute", &speedup->compute, text);
    else if (speedup->compute.before > 0)
        text_format(text, "no verdict: the calls in both are only %.1f%% of the compute time\n",
                    100 * speedup->paired_share);
    else
        text_add(text, "the profiles have no timed call in common, communication aside\n");
    if (speedup->fused_share > 0)
        text_format(text, "%.1f%% of the compute time is in super kernels with unknown members\n",
                    100 * speedup->fused_share);

    if (speedup->slower_types.count > 0) {
        text_add(text, "to leave out the types that got slower, build with --exclude ");
        strings_join(&speedup->slower_types, ",", text);
        text_add(text, "\n");
    }
}

static void write_changes(const Speedup *speedup, const Profile profiles[2], const Options *options,
                          Text *text) {
    Table table = table_start(
        "rrrlrrl", "each before|each after|change|verdict|calls before|calls after|signature");
    size_t shown = count_shown(speedup->changes.count, options);
    for (size_t i = 0; i < shown; i++)
        write_change(&speedup->changes.items[i], &table);
    end_table(&table, speedup->changes.count - shown, text);
    write_total("before", &profiles[0], text);
    write_total("after", &profiles[1], text);
    write_verdict(speedup, text);
}

static void write_usage_json(JsonWriter *writer, uint64_t calls, double microseconds) {
    json_write_unsigned(writer, "calls", calls);
    json_write_double(writer, "microseconds", microseconds);
}

static void write_profile_json(JsonWriter *writer, const char *name, const Profile *profile) {
    json_open_object(writer, name);
    write_usage_json(writer, profile->calls, profile->microseconds);
    json_write_double(writer, "static_microseconds", profile->static_microseconds);
    json_write_double(writer, "communication_microseconds", profile->communication_microseconds);
    json_write_bool(writer, "has_shapes", profile->has_shapes);
    json_write_strings(writer, "files", &profile->files);
    json_write_strings(writer, "problems", &profile->problems);
    json_open_array(writer, "signatures");
    for (size_t i = 0; i < profile->signatures.count; i++) {
        const Signature *signature = profile->signatures.items[i];
        json_open_object(writer, NULL);
        json_write_string(writer, "op_type", signature->type);
        json_write_string(writer, "signature", signature->text);
        write_usage_json(writer, signature->calls, signature->microseconds);
        json_write_double(writer, "share",
                          share_of(signature->microseconds, profile->microseconds));
        json_close_object(writer);
    }
    json_close_array(writer);
    json_close_object(writer);
}

static double ratio_of(const Balance *balance) {
    return balance->before > 0 ? (balance->before + balance->loss) / balance->before : NAN;
}

static void write_changes_json(JsonWriter *writer, const Speedup *speedup,
                               const Profile profiles[2]) {
    json_open_object(writer, NULL);
    const Balance *compute = speedup->is_comparable ? &speedup->compute : &(Balance){0};
    json_write_double(writer, "ratio", ratio_of(compute));
    json_write_string(writer, "verdict", verdict_name(compute->verdict));
    json_write_double(writer, "communication_ratio", ratio_of(&speedup->communication));
    json_write_double(writer, "paired_share", speedup->paired_share);
    json_write_unsigned(writer, "outliers", speedup->outliers);
    json_write_strings(writer, "exclude", &speedup->slower_types);
    json_open_array(writer, "changes");
    for (size_t i = 0; i < speedup->changes.count; i++) {
        const Change *change = &speedup->changes.items[i];
        json_open_object(writer, NULL);
        json_write_string(writer, "op_type", change->signature->type);
        json_write_string(writer, "signature", change->text);
        json_write_double(writer, "microseconds_before", usage_mean(&change->before));
        json_write_double(writer, "microseconds_after", usage_mean(&change->after));
        json_write_string(writer, "verdict", verdict_name(change->verdict));
        json_close_object(writer);
    }
    json_close_array(writer);
    write_profile_json(writer, "before", &profiles[0]);
    write_profile_json(writer, "after", &profiles[1]);
    json_close_object(writer);
}

static void show(const Profile profiles[2], const Options *options) {
    Text text = {0};
    JsonWriter writer = {&text};
    if (options->operands.count == 2) {
        Speedup speedup;
        speedup_find(&speedup, &profiles[0], &profiles[1]);
        if (options->json)
            write_changes_json(&writer, &speedup, profiles);
        else
            write_changes(&speedup, profiles, options, &text);
        speedup_free(&speedup);
    } else if (options->json) {
        write_profile_json(&writer, NULL, profiles);
    } else {
        write_ranking(profiles, options, &text);
    }
    command_print(&text);
}

int command_profile(const Options *options) {
    Profile profiles[2] = {0};
    Error error;
    bool ok = options->most_rows >= 0 ||
              error_set(&error, ERROR_USAGE, "--top takes a number of rows, or 0 for all");
    for (size_t i = 0; ok && i < options->operands.count; i++)
        ok = profile_load(&profiles[i], options->operands.items[i], &error);
    if (ok) {
        profiles_unfuse(profiles, options->operands.count);
        show(profiles, options);
    }
    profile_free(&profiles[0]);
    profile_free(&profiles[1]);
    return ok ? EXIT_DONE : command_fail(&error);
}
