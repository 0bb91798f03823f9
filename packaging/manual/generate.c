// Writes the manual page or a shell's completion, from the tables that the program itself parses
// with. It copies a template to stdout, and puts the commands and options at the marked line.
#include "cli/commands/commands.h"
#include "ops/target.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

#define MARK "%TABLES%"

static void print_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

// A line of running text. The first escape keeps a leading dot from being taken for a request.
static void roff_line(const char *text) {
    printf("\\&");
    print_escaped(text, "-\\");
    putchar('\n');
}

static void roff_option(const Option *option) {
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    printf("\\fB\\-\\-");
    print_escaped(option->name, "-");
    if (option->placeholder)
        printf(" \\fI%s", option->placeholder);
    puts("\\fR");
    roff_line(option->help);
    if (option->origin != ORIGIN_ENVIRONMENT)
        return;
    char *variable = option_variable(option);
    printf(".br\n(environment: \\fB%s\\fR)\n", variable);
    free(variable);
}

static void write_manual(void) {
    for (const Subcommand *command = subcommands; command->run; command++) {
        printf(".SS %s\n", command->name ? command->name : "Building a package");
        printf(".B op_compiler %s\n", command->name ? command->name : "");
        roff_line(command->synopsis);
        puts(".PP");
        roff_line(command->summary);
        for (const Option *option = option_table; option->name; option++)
            if (option->commands & command->bit)
                roff_option(option);
    }
}

// What to offer for a value: `folder`, `file`, `chip`, `nothing`, or `words` and then the words.
static void print_value(const Option *option) {
    static const char *const offers[][2] = {
        {"SOC", "chip"},     {"DIR", "folder"}, {"FILE", "file"},     {"PATH", "file"},
        {"KEY.pem", "file"}, {"PUB", "file"},   {"DUMPS", "package"},
    };
    const char *offer = option->kind == VALUE_TRUTH ? "words true false" : "nothing";
    for (size_t i = 0; i < COUNT_OF(offers); i++)
        if (string_equal(option->placeholder, offers[i][0]))
            offer = offers[i][1];
    printf("%s", option->choices ? "words" : offer);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        if (**choice)
            printf(" %s", *choice);
}

static const char *operand_offer(const Subcommand *command) {
    if (command->most_operands == 0 || strstr(command->synopsis, "NAME"))
        return "nothing";
    return string_starts_with(command->synopsis, "FILE.run") ? "package" : "file";
}

static void print_levels(void) {
    printf("    levels=(host");
    for (size_t i = 0; i < target_count; i++)
        printf(" %s", targets[i].name);
    puts(")");
}

static void print_branch(const Subcommand *command, void (*print_option)(const Option *)) {
    printf("    %s)\n", command->name ? command->name : "*");
    printf("        operand=%s\n", operand_offer(command));
    puts("        options=(");
    for (const Option *option = option_table; option->name; option++)
        if (option->commands & command->bit)
            print_option(option);
    puts("        ) ;;");
}

// Both shells choose a command's options by the first word. The build matches any, so it is last.
static void print_cases(void (*print_option)(const Option *)) {
    puts("    case $first in");
    for (const Subcommand *command = subcommands + 1; command->run; command++)
        print_branch(command, print_option);
    print_branch(subcommands, print_option);
    puts("    esac");
}

static void bash_form(const Option *option, const char *dashes, const char *name) {
    printf("            [%s%s]='", dashes, name);
    if (option->placeholder)
        print_value(option);
    puts("'");
}

static void bash_option(const Option *option) {
    if (option->letter)
        bash_form(option, "-", (char[]){option->letter, '\0'});
    bash_form(option, "--", option->name);
}

static void write_bash(void) {
    print_levels();
    printf("    commands=(");
    for (const Subcommand *command = subcommands + 1; command->run; command++)
        printf(" %s", command->name);
    puts(" )");
    print_cases(bash_option);
}

// A specification for _arguments, in double quotes.
static void zsh_option(const Option *option) {
    bool repeats = option->kind == VALUE_PATHS || option->kind == VALUE_WORDS;
    const char *equals = option->placeholder ? "=" : "";
    printf("            %s", repeats ? "'*'" : "");
    if (option->letter)
        printf("{-%c%s,--%s%s}\"[", option->letter, *equals ? "+" : "", option->name, equals);
    else
        printf("\"--%s%s[", option->name, equals);
    print_escaped(option->help, "\"$`\\]");
    putchar(']');
    if (option->placeholder) {
        printf("%s", option->kind == VALUE_TRUTH ? "::" : ":");
        print_escaped(option->placeholder, ":");
        printf(":{_op_compiler_offer ");
        print_value(option);
        putchar('}');
    }
    puts("\"");
}

static void write_zsh(void) {
    print_levels();
    puts("    commands=(");
    for (const Subcommand *command = subcommands + 1; command->run; command++) {
        printf("        \"%s:", command->name);
        print_escaped(command->summary, "\"$`\\");
        puts("\"");
    }
    puts("    )");
    print_cases(zsh_option);
}

static void fill_template(const char *path, void (*write_tables)(void)) {
    FILE *template = fopen(path, "r");
    if (!template)
        err(EXIT_FAILED, "%s", path);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, template) >= 0;) {
        if (strstr(line, MARK))
            write_tables();
        else
            fputs(line, stdout);
    }
    free(line);
    fclose(template);
}

int main(int argc, char **argv) {
    static const struct {
        const char *suffix;
        void (*write_tables)(void);
    } kinds[] = {{".1", write_manual}, {".bash", write_bash}, {".zsh", write_zsh}};
    for (size_t i = 0; argc == 2 && i < COUNT_OF(kinds); i++) {
        if (!string_ends_with(argv[1], kinds[i].suffix))
            continue;
        fill_template(argv[1], kinds[i].write_tables);
        if (fflush(stdout) != 0 || ferror(stdout))
            err(EXIT_FAILED, "cannot write the output");
        return EXIT_DONE;
    }
    errx(EXIT_USAGE, "give one template, ending in .1, .bash or .zsh");
}
