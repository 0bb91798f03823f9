#include "base/file.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/table.h"
#include "package/contents.h"
#include "package/inventory.h"

#include <inttypes.h>

static const char *const state_names[] = {
    [INSTALLER_UNKNOWN] = "unknown", [INSTALLER_RUNNING] = "running", [INSTALLER_GONE] = "gone"};

// What a package was built for.
typedef struct {
    Strings socs;
    Manifest manifest; // of its last install; its strings are NULL for a vendor's package
} Origin;

static Origin origin_read(const Inventory *inventory, const InstalledPackage *package) {
    Origin origin = {0};
    char *folder = path_join(inventory->core, package->name);
    char *path = path_join(folder, MANIFEST_FILE);
    package_add_installed_chips(folder, &origin.socs);

    Error error;
    if (file_exists(path) && !manifest_load(path, &origin.manifest, &error)) {
        log_warning("%s", error.message);
        manifest_free(&origin.manifest);
    }
    free(path);
    free(folder);
    return origin;
}

static void origin_free(Origin *origin) {
    strings_free(&origin->socs);
    manifest_free(&origin->manifest);
}

static void write_origin(JsonWriter *writer, Origin origin) {
    json_write_strings(writer, "socs", &origin.socs);
    json_write_string(writer, "device", origin.manifest.device);
    json_write_string(writer, "toolkit", origin.manifest.toolkit);
    origin_free(&origin);
}

// The manifest's device says more than its family does.
static void add_origin(Table *table, Origin origin) {
    const Manifest *manifest = &origin.manifest;
    Text chips = {0};
    for (size_t i = 0; i < origin.socs.count; i++) {
        const char *chip = origin.socs.items[i];
        if (manifest->soc && string_equal(manifest->soc, chip))
            chip = manifest->device;
        text_format(&chips, "%s%s", i > 0 ? "," : "", chip);
    }
    table_cell(table, "%s", chips.size > 0 ? chips.bytes : "-");
    table_cell(table, "%s", manifest->toolkit ? manifest->toolkit : "-");
    text_free(&chips);
    origin_free(&origin);
}

static void write_installer(JsonWriter *writer, const Installer *installer) {
    if (installer->pid == 0) {
        json_write_raw(writer, "process", "null");
        return;
    }
    json_open_object(writer, "process");
    json_write_integer(writer, "pid", installer->pid);
    json_write_string(writer, "name", installer->name);
    json_write_string(writer, "host", installer->host);
    json_write_string(writer, "state", state_names[installer->state]);
    json_close_object(writer);
}

static void print_json(const Inventory *inventory) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "root", inventory->root);
    json_open_array(&writer, "packages");
    for (size_t i = 0; i < inventory->packages.count; i++) {
        const InstalledPackage *package = &inventory->packages.items[i];
        json_open_object(&writer, NULL);
        json_write_string(&writer, "name", package->name);
        write_origin(&writer, origin_read(inventory, package));
        json_write_double(&writer, "age_seconds", inventory_age(inventory, package));
        json_write_unsigned(&writer, "kernels", package->kernels);
        json_write_unsigned(&writer, "shadowed", package->shadowed);
        json_write_bool(&writer, "half_removed", package->leaving);
        write_installer(&writer, &package->installer);
        json_close_object(&writer);
    }
    json_close_array(&writer);
    json_close_object(&writer);
    command_print(&text);
}

static void add_installer(Table *table, const Installer *installer) {
    const char *name = installer->name ? installer->name : "process";
    if (installer->pid == 0)
        table_cell(table, "-");
    else if (installer->state == INSTALLER_UNKNOWN && installer->host)
        table_cell(table, "%s %" PRId64 " on %s", name, installer->pid, installer->host);
    else
        table_cell(table, "%s %" PRId64 ", %s", name, installer->pid,
                   state_names[installer->state]);
}

static void print_table(const Inventory *inventory) {
    Table table = table_start("lrrrlll", "package|age|kernels|shadowed|chip|toolkit|installed by");
    for (size_t i = 0; i < inventory->packages.count; i++) {
        const InstalledPackage *package = &inventory->packages.items[i];
        table_cell(&table, "%s%s", package->name, package->leaving ? " (half removed)" : "");
        table_cell(&table, "%s", units_duration(inventory_age(inventory, package)).text);
        table_cell(&table, "%zu", package->kernels);
        table_cell(&table, "%zu", package->shadowed);
        add_origin(&table, origin_read(inventory, package));
        add_installer(&table, &package->installer);
    }
    table_print(&table, stdout);
}

static int show(Inventory *inventory, bool json) {
    bool whole = inventory_count_kernels(inventory);
    if (json)
        print_json(inventory);
    else if (inventory->packages.count > 0)
        print_table(inventory);
    else
        log_note("nothing is installed under %s", inventory->root);
    return whole ? EXIT_DONE : EXIT_FAILED;
}

int command_list(const Options *options) {
    Inventory inventory;
    Error error;
    int status = inventory_read(&inventory, options->install_path, &error)
                     ? show(&inventory, options->json)
                     : command_fail(&error);
    inventory_free(&inventory);
    return status;
}
