#include "cli/commands/commands.h"
#include "cli/table.h"

// Longer forms get a line of their own.
enum { FORM_WIDTH = 26 };

static void print_option(const Option *option) {
    Text form = {0};
    if (option->letter)
        text_format(&form, "-%c, ", option->letter);
    text_format(&form, "%s--%s", option->letter ? "" : "    ", option->name);
    if (option->placeholder)
        text_format(&form, " %s", option->placeholder);
    if (form.size > FORM_WIDTH) {
        printf("  %s\n", form.bytes);
        text_truncate(&form, 0);
    }
    printf("  %-*s %c %s\n", FORM_WIDTH, form.bytes,
           option->origin == ORIGIN_ENVIRONMENT ? '*' : ' ', option->help);
    text_free(&form);
}

static void print_options(int command) {
    const Option *example = NULL;
    puts("\noptions:");
    for (const Option *option = option_table; option->name; option++) {
        if (!(option->commands & command))
            continue;
        print_option(option);
        if (!example && option->origin == ORIGIN_ENVIRONMENT)
            example = option;
    }
    if (!example)
        return;
    char *variable = option_variable(example);
    printf("\n* can also be set in the environment: --%s is %s.\n", example->name, variable);
    free(variable);
}

static void print_subcommands(void) {
    Table table = table_start("ll", NULL);
    for (const Subcommand *command = subcommands + 1; command->run; command++) {
        table_cell(&table, "  %s", command->name);
        table_cell(&table, "%s", command->summary);
    }
    puts("\ncommands (each takes --help):");
    table_print(&table, stdout);
}

int command_help(const Subcommand *command) {
    if (command->name)
        printf("usage: op_compiler %s %s\n", command->name, command->synopsis);
    else
        printf("usage: op_compiler <args>\n"
               "       op_compiler %s\n"
               "       op_compiler -p DIR --count\n",
               command->synopsis);
    printf("\n%s\n", command->summary);
    print_options(command->bit);
    if (!command->name)
        print_subcommands();
    puts("\nexit status: 0 done; 1 the work failed or a check found a difference; 2 a wrong call");
    return EXIT_DONE;
}
