#include "cache/fingerprint.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/walk.h"
#include "cache/mentions.h"
#include "cache/notices.h"

#include <string.h>
#include <unistd.h>

// One note in the cache is an array of these, for one tree.
typedef struct {
    Digest
        stamp; // of the file's path, inode, size and times; zero if the hash must not be remembered
    Digest content;
} FileHash;

typedef struct {
    Walk walk;
    Map remembered; // contents by stamp
    FileHash *hashes;
    Digest *stamps; // of each file when it was hashed
} Tree;

Fingerprint fingerprint_start(Cache *cache) {
    return (Fingerprint){.cache = cache};
}

static void add_part(Fingerprint *fingerprint, const char *name, Digest digest) {
    ARRAY_PUSH(&fingerprint->parts, (FingerprintPart){string_copy(name), digest});
}

void fingerprint_add_text(Fingerprint *fingerprint, const char *label, const char *value) {
    if (value)
        add_part(fingerprint, label, digest_of(value, strlen(value)));
}

// A file that changes twice within one tick of its file system's clock keeps its times.
static bool has_settled(const struct stat *status) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)(now.tv_sec - status->st_ctim.tv_sec) +
                 (double)(now.tv_nsec - status->st_ctim.tv_nsec) * 1e-9;
    return age > (status->st_ctim.tv_nsec == 0 ? 2.0 : 0.02);
}

Digest fingerprint_stamp(const char *path, const struct stat *status) {
    const int64_t facts[] = {(int64_t)status->st_ino, status->st_size,
                             status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                             status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, path);
    hasher_add(&hasher, facts, sizeof facts);
    return hasher_finish(&hasher);
}

// A file that we fail to read may yet be read by the compiler, so its stamp stands for it.
static void hash_file(void *context, size_t index) {
    Tree *tree = context;
    const char *path = tree->walk.paths.items[index];
    struct stat status;
    if (interrupt_pending() || stat(path, &status) != 0)
        return;
    FileHash hash = {fingerprint_stamp(path, &status)};
    tree->stamps[index] = hash.stamp;
    const Digest *known = map_find(&tree->remembered, &hash.stamp, sizeof hash.stamp);
    bool settled = has_settled(&status);
    Error ignored;
    if (known) {
        hash.content = *known;
    } else if (!digest_of_file(path, &hash.content, &ignored)) {
        hash.content = access(path, R_OK) == 0 ? hash.stamp : (Digest){0};
        settled = false;
    }
    tree->hashes[index] = settled ? hash : (FileHash){.content = hash.content};
}

// The inode keeps apart the notes of machines that have different copies at one path.
static Digest note_key(const char *label, const char *root) {
    struct stat status = {0};
    stat(root, &status);
    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, "file hashes 1");
    hasher_add_string(&hasher, label);
    hasher_add_string(&hasher, root);
    hasher_add(&hasher, &status.st_ino, sizeof status.st_ino);
    return hasher_finish(&hasher);
}

static void hash_tree(Tree *tree, const char *label, const char *root, Cache *cache) {
    Digest key = note_key(label, root);
    Text note = {0};
    cache_load(cache, SHELF_NOTES, &key, &note);
    for (size_t at = 0; at + sizeof(FileHash) <= note.size; at += sizeof(FileHash))
        *map_place(&tree->remembered, note.bytes + at, sizeof(Digest)) =
            note.bytes + at + sizeof(Digest);
    parallel_for(tree->walk.paths.count, SIZE_MAX, hash_file, tree);
    Text fresh = {(char *)tree->hashes, tree->walk.paths.count * sizeof *tree->hashes};
    if (fresh.size != note.size || memcmp(fresh.bytes, text_string(&note), note.size) != 0)
        cache_store(cache, SHELF_NOTES, &key, &fresh);
    map_free(&tree->remembered);
    text_free(&note);
}

static void stamp_file(void *context, size_t index) {
    Tree *tree = context;
    const char *path = tree->walk.paths.items[index];
    struct stat status;
    if (stat(path, &status) == 0)
        tree->hashes[index].content = fingerprint_stamp(path, &status);
}

// A walk enters each folder once, so its files do not tell which of v1 and v2 `current` leads to.
static void add_links(Hasher *hasher, const char *root, const Walk *walk) {
    Strings links = {0};
    size_t length = strlen(root);
    for (size_t i = 0; i < walk->links.count; i++) {
        char *target = realpath(walk->links.items[i], NULL);
        if (target && string_starts_with(target, root) && target[length] == '/')
            strings_format(&links, "%s -> %s", walk->links.items[i] + length, target + length);
        free(target);
    }

    strings_sort(&links);
    for (size_t i = 0; i < links.count; i++)
        hasher_add_string(hasher, links.items[i]);
    strings_free(&links);
}

static Digest digest_of_tree(const Tree *tree, const char *root) {
    Hasher hasher = hasher_start();
    hasher_add(&hasher, &tree->walk.paths.count, sizeof tree->walk.paths.count);
    for (size_t i = 0; i < tree->walk.paths.count; i++) {
        hasher_add_string(&hasher, tree->walk.paths.items[i] + strlen(root));
        hasher_add(&hasher, &tree->hashes[i].content, sizeof(Digest));
    }
    add_links(&hasher, root, &tree->walk);
    return hasher_finish(&hasher);
}

static bool is_as_hashed(const Tree *tree) {
    for (size_t i = 0; i < tree->walk.paths.count; i++) {
        const char *path = tree->walk.paths.items[i];
        struct stat status;
        Digest stamp = {0};
        if (stat(path, &status) == 0)
            stamp = fingerprint_stamp(path, &status);
        if (digest_compare(&stamp, &tree->stamps[i]) != 0)
            return false;
    }
    return true;
}

// They are remembered by the tree's content, so they serve any variable and any copy of the tree.
static void add_mentions(Fingerprint *fingerprint, const Tree *tree, const Digest *content) {
    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, "mentions 1");
    hasher_add(&hasher, content, sizeof *content);
    Digest key = hasher_finish(&hasher);

    Text note = {0};
    if (!cache_load(fingerprint->cache, SHELF_NOTES, &key, &note)) {
        text_truncate(&note, 0);
        if (!mentions_collect(tree->walk.paths.items, tree->walk.paths.count, &note))
            fingerprint->mentions_failed = true;
        else if (is_as_hashed(tree))
            cache_store(fingerprint->cache, SHELF_NOTES, &key, &note);
    }
    text_append(&fingerprint->mentions, text_string(&note), note.size);
    text_free(&note);
}

static void add_tree(Fingerprint *fingerprint, const char *label, const char *root,
                     FileFilter filter) {
    Tree tree = {{.wanted = filter.wanted, .enters = filter.enters, .most_files = SIZE_MAX}};
    Error ignored;
    bool listed = walk_add(&tree.walk, root, &ignored);
    if (fingerprint->notices)
        notices_add_tree(fingerprint->notices, &tree.walk);

    size_t count = tree.walk.paths.count;
    if (listed && count > 0) {
        tree.hashes = memory_allocate(count, sizeof *tree.hashes);
        tree.stamps = memory_allocate(count, sizeof *tree.stamps);
        if (fingerprint->stamping)
            parallel_for(count, SIZE_MAX, stamp_file, &tree);
        else
            hash_tree(&tree, label, root, fingerprint->cache);

        Digest digest = digest_of_tree(&tree, root);
        add_part(fingerprint, label, digest);
        if (filter.is_code && !fingerprint->stamping)
            add_mentions(fingerprint, &tree, &digest);
    }
    free(tree.stamps);
    free(tree.hashes);
    walk_free(&tree.walk);
}

static void add_root(Fingerprint *fingerprint, const char *label, const char *root) {
    struct stat status;
    if (stat(root, &status) == 0)
        add_part(fingerprint, label, fingerprint_stamp(root, &status));
}

void fingerprint_add_filtered(Fingerprint *fingerprint, const char *label, const char *path,
                              FileFilter filter) {
    char *root = path ? realpath(path, NULL) : NULL;
    if (!root)
        return;
    if (fingerprint->stamping == STAMP_ROOTS)
        add_root(fingerprint, label, root);
    else
        add_tree(fingerprint, label, root, filter);
    free(root);
}

void fingerprint_add_files(Fingerprint *fingerprint, const char *label, const char *path,
                           bool (*enters)(const char *path)) {
    fingerprint_add_filtered(fingerprint, label, path, (FileFilter){.enters = enters});
}

bool fingerprint_enters_none(const char *path) {
    (void)path;
    return false;
}

void fingerprint_add_program(Fingerprint *fingerprint, const char *name) {
    char *path = program_find(name);
    fingerprint_add_files(fingerprint, path_name(name), path, NULL);
    free(path);
}

Digest fingerprint_finish(Fingerprint *fingerprint) {
    Hasher hasher = hasher_start();
    for (size_t i = 0; i < fingerprint->parts.count; i++) {
        FingerprintPart *part = &fingerprint->parts.items[i];
        hasher_add_string(&hasher, part->name);
        hasher_add(&hasher, &part->digest, sizeof part->digest);
        free(part->name);
    }
    free(fingerprint->parts.items);
    text_free(&fingerprint->mentions);
    *fingerprint = (Fingerprint){0};
    return hasher_finish(&hasher);
}
