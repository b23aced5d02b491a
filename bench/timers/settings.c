#include "settings.h"

#include <stdlib.h>
#include <string.h>

static bool is_setting(const char *word) {
    return word[strspn(word, "abcdefghijklmnopqrstuvwxyz_0123456789")] == '=';
}

timer_settings settings_start(int argc, char **argv, timer_options *options) {
    timer_settings settings = {0};
    while (argc > 1 && settings.count < SETTINGS_MAX_WORDS && is_setting(argv[argc - 1]))
        settings.unread[settings.count++] = argv[--argc];
    *options = timer_start(argc, argv);
    if (options->repeats == 0)
        options->repeats = 1;
    return settings;
}

static setting_list parse_values(const char *word) {
    setting_list list = {0};
    char *end = strchr(word, '=');
    do {
        const char *start = end + 1;
        list.values[list.count++] = strtod(start, &end);
        if (end == start)
            timer_fail(word, "a number is missing");
    } while (*end == ',' && list.count < SETTINGS_MAX_VALUES);
    if (*end != '\0')
        timer_fail(word, "not a short list of numbers");
    return list;
}

setting_list settings_list(timer_settings *settings, const char *key, double fallback) {
    size_t length = strlen(key);
    for (int i = 0; i < settings->count; i++) {
        const char *word = settings->unread[i];
        if (strncmp(word, key, length) == 0 && word[length] == '=') {
            settings->unread[i] = settings->unread[--settings->count];
            return parse_values(word);
        }
    }
    return (setting_list){.values = {fallback}, .count = 1};
}

double settings_number(timer_settings *settings, const char *key, double fallback) {
    setting_list list = settings_list(settings, key, fallback);
    if (list.count > 1)
        timer_fail(key, "takes one number");
    return list.values[0];
}

void settings_refuse_unread(const timer_settings *settings) {
    if (settings->count > 0)
        timer_fail(settings->unread[0], "an unknown or repeated setting");
}
