#include "package/tree_audit.h"

#include "base/file.h"

#include <string.h>
#include <sys/stat.h>

// One chip's part of the tree.
typedef struct {
    const Inventory *inventory;
    const char *soc;
    char *index_path; // of the runtime's index
    bool has_index;   // it could be read
    Map served;       // the paths of the kernels that it names
    AuditFaults *faults;
} Chip;

void audit_totals_add(AuditTotals *totals, const PackageContents *contents) {
    totals->keys += contents->index.entries.count;
    totals->kernels += contents->totals[ROLE_OBJECT].count;
    totals->dumps += contents->totals[ROLE_DUMP].count;
}

static void check_served(Chip *chip, const IndexEntry *entry) {
    char *path = path_join(chip->inventory->core, entry->path);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        faults_add(chip->faults, "%s names %s, which is gone", chip->index_path, entry->path);
    *map_place(&chip->served, entry->path, strlen(entry->path)) = chip;
    free(path);
}

static void read_shared_index(Chip *chip) {
    Index index = {0};
    Error error;
    chip->has_index = index_load(chip->index_path, &index, &error);
    if (!chip->has_index)
        faults_add(chip->faults, "%s", error.message);
    if (index.unusable_count > 0)
        faults_add(chip->faults, "%s: the runtime would skip %zu entries, which lack a field",
                   chip->index_path, index.unusable_count);
    for (size_t i = 0; i < index.entries.count; i++)
        check_served(chip, &index.entries.items[i]);
    index_free(&index);
}

// Nothing shadows the newest package, so the runtime must know all of its kernels.
static void check_newest(Chip *chip, const Index *own) {
    for (size_t i = 0; chip->has_index && i < own->entries.count; i++) {
        const char *path = own->entries.items[i].path;
        if (!map_find(&chip->served, path, strlen(path)))
            faults_add(chip->faults, "%s lacks %s", chip->index_path, path);
    }
}

// `socs` has the chips of each package.
static void audit_chip(Chip *chip, const Strings *socs, AuditTotals *totals) {
    const Inventory *inventory = chip->inventory;
    chip->index_path = string_format("%s/config/%s/" INDEX_FILE, inventory->core, chip->soc);
    read_shared_index(chip);

    bool is_newest = true;
    for (size_t i = 0; i < inventory->packages.count; i++) {
        if (!strings_contain(&socs[i], chip->soc))
            continue;
        PackageContents contents;
        package_audit_installed(&contents, inventory->core, inventory->packages.items[i].name,
                                chip->soc, chip->faults);
        // A name that has several chips ranks by the last of its installs only.
        if (is_newest && socs[i].count == 1)
            check_newest(chip, &contents.index);
        is_newest = false;
        audit_totals_add(totals, &contents);
        package_contents_free(&contents);
    }
    map_free(&chip->served);
    free(chip->index_path);
}

static Strings find_chips(const char *core, const InstalledPackage *package, AuditFaults *faults) {
    char *folder = path_join(core, package->name);
    Strings socs = {0};
    if (package->leaving) {
        faults_add(faults, "%s is half removed; uninstall it again", folder);
    } else {
        package_add_installed_chips(folder, &socs);
        if (socs.count == 0)
            faults_add(faults, "%s has no config/SOC/" INDEX_FILE, folder);
    }
    free(folder);
    return socs;
}

AuditTotals tree_audit(const Inventory *inventory, AuditFaults *faults) {
    size_t count = inventory->packages.count;
    if (count == 0)
        faults_add(faults, "nothing is installed under %s", inventory->root);

    Strings all = {0}, *socs = memory_allocate(count, sizeof *socs);
    package_add_installed_chips(inventory->core, &all);
    for (size_t i = 0; i < count; i++) {
        socs[i] = find_chips(inventory->core, &inventory->packages.items[i], faults);
        for (size_t at = 0; at < socs[i].count; at++)
            if (!strings_contain(&all, socs[i].items[at]))
                strings_add(&all, socs[i].items[at]);
    }

    AuditTotals totals = {0};
    for (size_t i = 0; i < all.count; i++)
        audit_chip(&(Chip){inventory, all.items[i], .faults = faults}, socs, &totals);

    for (size_t i = 0; i < count; i++)
        strings_free(&socs[i]);
    free(socs);
    strings_free(&all);
    return totals;
}
