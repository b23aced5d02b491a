#include "app/help.h"

#include <stdio.h>
#include <string.h>

#include "reference.h"

enum { HELP_COLUMNS = 80, PAGE_COLUMNS = 100, MEANING_INDENT = 6 };

static const char common_title[] = "Keys of every task";
static const char array_title[] = "The long form of an array";
static const char array_details[] =
    "An array is `FILE`, `FILE:NAME`, a glob, a list, or a map of these keys. On the command line "
    "they follow a dot, as in `data.nodata=0`.";

static void print_wrapped(const char *text, int indent, int columns) {
    while (*text) {
        const int room = columns - indent;
        const char *space = (int)strlen(text) > room ? memrchr(text, ' ', (size_t)room + 1) : NULL;
        const int length = space ? (int)(space - text) : (int)strlen(text);
        printf("%*s%.*s\n", indent, "", length, text);
        text += length + (space != NULL);
    }
}

static const char *default_text(const key *entry) {
    if (entry->required)
        return "required";
    return entry->default_note ? entry->default_note : entry->fallback ? entry->fallback : "none";
}

static void print_keys(const char *title, const char *details, const key *keys) {
    printf("\n%s\n", title);
    print_wrapped(details, 2, HELP_COLUMNS);
    for (const key *entry = keys; entry->name; entry++) {
        printf("  %s: %s (%s%s)\n", entry->name, key_expects(entry),
               entry->required ? "" : "default: ", default_text(entry));
        print_wrapped(entry->meaning, MEANING_INDENT, HELP_COLUMNS);
    }
}

void help_overview(void) {
    puts("Usage:\n"
         "  parhelion run JOB.yaml [key=value ...]   run a job file; the words override it\n"
         "  parhelion TASK key=value ...             the same without a file\n"
         "  parhelion help TASK                      a task's keys, defaults and an example\n"
         "  parhelion help --markdown                every key, as a page of Markdown\n"
         "  parhelion --version                      the version, and what was built in\n"
         "\nTasks:");
    for (int i = 0; tasks[i]; i++)
        printf("  %-8s %s\n", tasks[i]->name, tasks[i]->purpose);
    puts("\nExample:\n"
         "  parhelion image data=photo.png guide=photo.png output=smooth.png\n"
         "\nThe summary goes to standard output as YAML. Exit codes: 0 done, 1 internal error,\n"
         "2 bad job, 3 bad data or file, 4 no memory or device, 5 tolerance not reached.");
}

void help_task(const task *chosen) {
    printf("%s: %s\n\n", chosen->name, chosen->purpose);
    print_wrapped(chosen->details, 0, HELP_COLUMNS);
    printf("\nAn example, for `parhelion run JOB.yaml`:\n\n%s", chosen->example);
    print_keys("Keys", "", chosen->keys);
    print_keys(common_title, "", job_keys);
    print_keys(array_title, array_details, array_keys);
}

static void print_table(const key *keys) {
    puts("\n| Key | Takes | Default | Meaning |\n|---|---|---|---|");
    for (const key *entry = keys; entry->name; entry++) {
        printf("| `%s` | %s | %s | ", entry->name, key_expects(entry), default_text(entry));
        for (const char *letter = entry->meaning; *letter; letter++)
            printf("%s%c", *letter == '|' ? "\\" : "", *letter);
        puts(" |");
    }
}

void help_markdown(void) {
    puts("# Keys\n\n"
         "`parhelion help --markdown` writes this page. [Jobs](jobs.md) explains how keys are "
         "given, and\n[Files](files.md) how arrays are read and written.");
    for (int i = 0; tasks[i]; i++) {
        printf("\n## `%s`: %s\n\n", tasks[i]->name, tasks[i]->purpose);
        print_wrapped(tasks[i]->details, 0, PAGE_COLUMNS);
        printf("\n```yaml\n%s```\n", tasks[i]->example);
        print_table(tasks[i]->keys);
    }
    printf("\n## %s\n", common_title);
    print_table(job_keys);
    printf("\n## %s\n\n", array_title);
    print_wrapped(array_details, 0, PAGE_COLUMNS);
    print_table(array_keys);
}

static const char *module_state(const char *name) {
    return parhelion_module_exists(name) ? "yes" : "no";
}

void help_version(void) {
    printf("parhelion: %s\ncuda: %s\npetsc: %s\nmpi: yes\nformats: [hdf5, png, matlab73, "
           "matrix_market]\n",
           parhelion_version(), module_state("cuda"), module_state(REFERENCE_MODULE));
}
