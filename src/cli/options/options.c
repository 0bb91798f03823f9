#include "cli/options/options.h"

#include "base/log.h"
#include "base/process.h"
#include "cache/local.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define VARIABLE_PREFIX "OP_COMPILER_"

typedef struct {
    Options *options;
    int command;
    char **rest; // the words not yet read
    Error *error;
} Parser;

char *option_variable(const Option *option) {
    char *name = string_format(VARIABLE_PREFIX "%s", option->name);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return name;
}

// An unattended run would otherwise never show that its setting does nothing.
static void warn_of_misspelt_variables(void) {
    const size_t prefix = strlen(VARIABLE_PREFIX);
    Strings known = {0};
    // These have no option, since any user can see a command line.
    strings_split(&known, "REMOTE_TOKEN REMOTE_TOKEN_FILE", " ");
    for (const Option *option = option_table; option->name; option++) {
        char *variable = option_variable(option);
        if (option->origin == ORIGIN_ENVIRONMENT)
            strings_add(&known, variable + prefix);
        free(variable);
    }
    for (char **entry = environ; *entry; entry++) {
        if (!string_starts_with(*entry, VARIABLE_PREFIX))
            continue;
        char *name = string_format("%.*s", (int)strcspn(*entry + prefix, "="), *entry + prefix);
        const char *nearest = string_nearest(name, (const char *const *)known.items, known.count);
        if (nearest && nearest[0] == name[0] && !string_equal(nearest, name))
            log_warning(VARIABLE_PREFIX "%s is ignored; did you mean " VARIABLE_PREFIX "%s?", name,
                        nearest);
        free(name);
    }
    strings_free(&known);
}

static bool read_environment(Parser *parser) {
    warn_of_misspelt_variables();
    bool ok = true;
    for (const Option *option = option_table; ok && option->name; option++) {
        if (option->origin != ORIGIN_ENVIRONMENT || !(option->commands & parser->command))
            continue;
        char *variable = option_variable(option);
        const char *value = environment_value(variable);
        ok = !value || option_set(parser->options, option, variable, value, parser->error);
        free(variable);
    }
    return ok;
}

static void refuse_name(Parser *parser, const char *name, const Strings *matches) {
    Strings names = {0};
    Text advice = {0};
    for (const Option *option = option_table; option->name; option++)
        if (option->commands & parser->command)
            strings_add(&names, option->name);
    const char *nearest = string_nearest(name, (const char *const *)names.items, names.count);
    if (matches->count > 0) {
        strings_join(matches, " or --", &advice);
        error_set(parser->error, ERROR_USAGE, "--%.100s is ambiguous; type --%s", name,
                  advice.bytes);
    } else if (nearest) {
        error_set(parser->error, ERROR_USAGE, "unknown option --%.100s; did you mean --%s?", name,
                  nearest);
    } else {
        error_set(parser->error, ERROR_USAGE, "unknown option --%.100s; --help lists them", name);
    }
    text_free(&advice);
    strings_free(&names);
}

// Any unique start of a name will do, as with the vendor's tool.
static const Option *find_by_name(Parser *parser, const char *name) {
    const Option *exact = NULL, *any = NULL, *vendor = NULL;
    size_t vendor_count = 0;
    Strings matches = {0};
    for (const Option *option = option_table; option->name; option++) {
        if (!(option->commands & parser->command) || !string_starts_with(option->name, name))
            continue;
        strings_add(&matches, option->name);
        any = option;
        exact = string_equal(option->name, name) ? option : exact;
        vendor = option->origin == ORIGIN_VENDOR ? option : vendor;
        vendor_count += option->origin == ORIGIN_VENDOR;
    }
    const Option *found = exact                ? exact
                          : vendor_count == 1  ? vendor
                          : matches.count == 1 ? any
                                               : NULL;
    if (!found)
        refuse_name(parser, name, &matches);
    strings_free(&matches);
    return found;
}

// The option that `word` spells in full, with one dash or two, or NULL.
static const Option *spelled_by(const Parser *parser, const char *word) {
    size_t dashes = strspn(word, "-"), length = strcspn(word + dashes, "=");
    for (const Option *option = option_table; dashes > 0 && option->name; option++)
        if (option->commands & parser->command &&
            (length == 1 ? word[dashes] == option->letter
                         : strlen(option->name) == length &&
                               string_starts_with(word + dashes, option->name)))
            return option;
    return NULL;
}

// `value` is one that came in the option's own word, or NULL.
static bool take(Parser *parser, const Option *option, const char *shown, const char *value) {
    const char *next = *parser->rest;
    if (option->kind == VALUE_NONE && value)
        return error_set(parser->error, ERROR_USAGE, "%s takes no value", shown);
    bool bare =
        option->kind == VALUE_NONE || (option->kind == VALUE_TRUTH && (!next || next[0] == '-'));
    if (!value && !bare && (!next || spelled_by(parser, next)))
        return error_set(parser->error, ERROR_USAGE, "%s needs a value: type %s %s", shown, shown,
                         option->placeholder);
    if (!value)
        value = bare ? "true" : *parser->rest++;
    return option_set(parser->options, option, shown, value, parser->error);
}

static bool take_long(Parser *parser, const char *word) {
    const char *equals = strchr(word, '=');
    char *shown = string_format("%.*s", (int)strcspn(word, "="), word);
    const Option *option = find_by_name(parser, shown + 2);
    bool ok = option && take(parser, option, shown, equals ? equals + 1 : NULL);
    free(shown);
    return ok;
}

static bool take_short(Parser *parser, const char *word) {
    const Option *option = spelled_by(parser, word);
    if (option && word[2] && word[2] != '=')
        return error_set(parser->error, ERROR_USAGE, "%s needs two dashes: type --%s", word,
                         option->name);
    option = option_table;
    while (option->name && !(option->letter == word[1] && option->commands & parser->command))
        option++;
    if (!option->name)
        return error_set(parser->error, ERROR_USAGE, "unknown option %.100s; --help lists them",
                         word);
    return take(parser, option, (char[]){'-', word[1], '\0'}, word[2] ? word + 2 : NULL);
}

// Any message about such a word would copy the key into a log.
static bool refuse_private_keys(char **words, Error *error) {
    for (; *words; words++)
        if (strstr(*words, "PRIVATE KEY-----"))
            return error_set(error, ERROR_USAGE,
                             "an argument is a private key itself; save it in a file, and give "
                             "that file's path");
    return true;
}

bool options_parse(Options *options, int command, char **words, Error *error) {
    *options = default_options;
    Parser parser = {options, command, words, error};
    bool ok = refuse_private_keys(words, error) && read_environment(&parser);
    bool only_operands = false;
    Error later;
    while (*parser.rest) {
        parser.error = ok ? error : &later;
        const char *word = *parser.rest++;
        if (only_operands || word[0] != '-' || word[1] == '\0')
            strings_add(&options->operands, word);
        else if (string_equal(word, "--"))
            only_operands = true;
        else
            ok &= word[1] == '-' ? take_long(&parser, word) : take_short(&parser, word);
    }
    options->jobs = MAX(options->jobs, 1);
    return ok;
}

void options_free(Options *options) {
    strings_free(&options->operands);
    for (const Option *option = option_table; option->name; option++)
        if (option->kind == VALUE_PATHS || option->kind == VALUE_WORDS)
            strings_free((Strings *)((char *)options + option->field));
}

char *options_cache_folder(const Options *options) {
    bool named = options->cache_folder && *options->cache_folder;
    return named ? string_copy(options->cache_folder) : cache_default_folder();
}
