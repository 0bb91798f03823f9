// A stand-in for the toolkit's opc. It compiles nothing: it burns BURN_MILLISECONDS of CPU time,
// start-up included, and leaves a token kernel. It copies its input to $RECORDING, if that is set.
// $OBJECT_KIB adds that much to the kernel, of letters that compress to about half.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef BURN_MILLISECONDS
#define BURN_MILLISECONDS 0
#endif
#define NAME_MEMBER "\"bin_filename\":"

static void require(int condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "[ERROR] stand-in opc: bad or missing %s\n", what);
        exit(1);
    }
}

static const char *flag_value(char **words, const char *flag) {
    while (*words && strncmp(*words, flag, strlen(flag)) != 0)
        words++;
    require(*words != NULL, flag);
    return *words + strlen(flag);
}

static void save(const char *folder, const char *name, const char *suffix, const char *content) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%s", folder, name, suffix);
    FILE *file = fopen(path, "w");
    require(file && fputs(content, file) >= 0 && fclose(file) == 0, path);
}

static void write_object(const char *folder, const char *name) {
    enum { TITLE_ROOM = 512 };
    const char *kibibytes = getenv("OBJECT_KIB");
    size_t padding = kibibytes ? 1024 * strtoul(kibibytes, NULL, 10) : 0;
    char *text = calloc(TITLE_ROOM + padding, 1);
    require(text != NULL, "memory");

    size_t length = (size_t)snprintf(text, TITLE_ROOM, "\177ELF stand-in for %s", name);
    unsigned state = 0;
    for (size_t i = 0; i < length + padding; i++) {
        state = state * 1664525 + 1013904223 + (unsigned char)text[i];
        if (i >= length)
            text[i] = (char)('a' + (state >> 28));
    }
    save(folder, name, ".o", text);
    free(text);
}

static void write_kernel(const char *folder, const char *name) {
    char text[1024];
    write_object(folder, name);
    snprintf(text, sizeof text,
             "{\"binFileName\": \"%s\", \"binFileSuffix\": \".o\", \"kernelName\": \"%s\", "
             "\"blockDim\": 8, \"coreType\": \"VectorCore\"}",
             name, name);
    save(folder, name, ".json", text);
}

int main(int argc, char **argv) {
    static char input[1 << 16];
    char name[256];
    require(argc > 1, "arguments");
    FILE *file = fopen(flag_value(argv, "--input_param="), "r");
    require(file && fread(input, 1, sizeof input - 1, file) > 0 && fclose(file) == 0, "input");
    const char *member = strstr(input, NAME_MEMBER), *recording = getenv("RECORDING");
    require(member && sscanf(member, NAME_MEMBER " \"%255[^\"]", name) == 1, NAME_MEMBER);
    if (recording)
        save(recording, name, ".json", input);
    while (clock() < BURN_MILLISECONDS * (CLOCKS_PER_SEC / 1000))
        continue;
    write_kernel(flag_value(argv, "--output="), name);
    return 0;
}
