/* The kinds of value that keys take, apart from arrays. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "app/keys.h"
#include "io/paths.h"

/* ---- Words and text ---- */

/* The index of the scalar among the words, whatever its case; -1 if it is not there. */
static int find_word(const char *const *words, const node *value) {
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], value->text) == 0)
            return i;
    return -1;
}

static void respell(node *value, const char *text, bool quoted) {
    value->text = text;
    value->quoted = quoted;
}

static parhelion_status parse_flag(const key *entry, node *value, void *field, failure *why) {
    static const char *const pairs[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    const int index = find_word(pairs, value);
    if (index < 0)
        return key_reject(entry, value, why);
    *(bool *)field = index % 2;
    respell(value, pairs[index % 2], false);
    return PARHELION_OK;
}

static parhelion_status parse_choice(const key *entry, node *value, void *field, failure *why) {
    const int index = find_word(entry->choices, value);
    if (index < 0)
        return key_reject(entry, value, why);
    *(int *)field = index;
    respell(value, entry->choices[index], false);
    return PARHELION_OK;
}

static parhelion_status parse_text(const key *entry, node *value, void *field, failure *why) {
    if (value->kind != NODE_SCALAR)
        return key_reject(entry, value, why);
    *(const char **)field = value->text;
    value->quoted = true;
    return PARHELION_OK;
}

static parhelion_status parse_path(const key *entry, node *value, void *field, failure *why) {
    if (!*value->text)
        return key_reject(entry, value, why);
    value->text = path_join(value->from.folder, value->text);
    return parse_text(entry, value, field, why);
}

const value_kind flag_value = {"true or false", parse_flag, NULL};
const value_kind choice_value = {NULL, parse_choice, NULL};
const value_kind text_value = {"text", parse_text, NULL};
const value_kind path_value = {"a path", parse_path, NULL};

/* ---- Numbers ---- */

bool text_to_number(const char *text, double *number) {
    const size_t sign = *text == '-' || *text == '+';
    if (strcasecmp(text + sign, ".nan") == 0 || strcasecmp(text + sign, ".inf") == 0)
        text = pool_format("%.*s%s", (int)sign, text, text + sign + 1);
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !*end;
}

bool is_finite_number(double number) {
    return isfinite(number);
}

bool is_non_negative(double number) {
    return isfinite(number) && number >= 0;
}

static bool is_positive(double number) {
    return isfinite(number) && number > 0;
}

static bool is_whole(double number) {
    return number >= 0 && number <= 0x1p53 && number == floor(number);
}

static bool is_positive_whole(double number) {
    return is_whole(number) && number > 0;
}

static bool is_component_count(double number) {
    return is_positive_whole(number) && number <= PARHELION_MAX_COMPONENTS;
}

static bool is_integer(double number) {
    return is_whole(fabs(number));
}

static bool take_number(const value_kind *kind, node *value, double *number) {
    if (!text_to_number(value->text, number) || (kind->allows && !kind->allows(*number)))
        return false;
    const bool only_integers = kind->allows && !kind->allows(1.5);
    respell(value, only_integers ? pool_format("%.0f", *number) : real_text(*number), false);
    return true;
}

static parhelion_status parse_number(const key *entry, node *value, void *field, failure *why) {
    return take_number(entry->kind, value, field) ? PARHELION_OK : key_reject(entry, value, why);
}

parhelion_status parse_optional(const key *entry, node *value, void *field, failure *why) {
    optional_number *number = field;
    number->given = true;
    return parse_number(entry, value, &number->value, why);
}

static parhelion_status parse_count(const key *entry, node *value, void *field, failure *why) {
    double number = 0;
    TRY(parse_number(entry, value, &number, why));
    *(int64_t *)field = (int64_t)number;
    return PARHELION_OK;
}

/* "GB" is 1e9, and "GiB" 2^30; 0 if it is no unit. */
static double unit_bytes(const char *unit) {
    static const char *const decimal[] = {"B", "kB", "MB", "GB", "TB", NULL};
    static const char *const binary[] = {"", "KiB", "MiB", "GiB", "TiB", NULL};
    for (int power = 0; decimal[power]; power++) {
        if (strcasecmp(unit, decimal[power]) == 0)
            return pow(1000, power);
        if (strcasecmp(unit, binary[power]) == 0)
            return pow(1024, power);
    }
    return 0;
}

static parhelion_status parse_bytes(const key *entry, node *value, void *field, failure *why) {
    char *unit = NULL;
    const double number = strtod(value->text, &unit);
    const double bytes = floor(number * unit_bytes(unit + strspn(unit, " ")));
    if (!is_positive_whole(bytes))
        return key_reject(entry, value, why);
    *(int64_t *)field = (int64_t)bytes;
    respell(value, pool_format("%.0f", bytes), false);
    return PARHELION_OK;
}

/* A lone number is a list of one. */
static parhelion_status parse_numbers(const key *entry, node *value, void *field, failure *why) {
    number_list *list = field;
    const bool is_list = value->kind == NODE_LIST && value->first;
    for (node *item = is_list ? value->first : value; item; item = is_list ? item->next : NULL) {
        list->items = pool_grow(list->items, list->count, sizeof *list->items);
        if (!take_number(entry->kind, item, &list->items[list->count++]))
            return key_reject(entry, value, why);
    }
    return PARHELION_OK;
}

static parhelion_status parse_range(const key *entry, node *value, void *field, failure *why) {
    const number_list *list = field;
    TRY(parse_numbers(entry, value, field, why));
    const bool is_range = list->count == 2 && is_positive(list->items[1] - list->items[0]);
    return is_range ? PARHELION_OK : key_reject(entry, value, why);
}

const value_kind count_value = {"a whole number >= 0", parse_count, is_whole};
const value_kind positive_count_value = {"a whole number > 0", parse_count, is_positive_whole};
const value_kind bytes_value = {"a size > 0, such as 500MB or 2GiB", parse_bytes, NULL};
_Static_assert(PARHELION_MAX_COMPONENTS == 512, "the next two kinds name the limit");
const value_kind components_value = {"a whole number from 1 to 512", parse_count,
                                     is_component_count};
const value_kind component_list_value = {"a whole number from 1 to 512, or a list of them",
                                         parse_numbers, is_component_count};
const value_kind axis_list_value = {"an axis or a list of axes", parse_numbers, is_integer};
const value_kind positive_value = {"a number > 0", parse_number, is_positive};
const value_kind non_negative_value = {"a number >= 0", parse_number, is_non_negative};
const value_kind optional_value = {"a finite number", parse_optional, is_finite_number};
const value_kind optional_limit_value = {"a number >= 0", parse_optional, is_non_negative};
const value_kind optional_count_value = {"a whole number >= 0", parse_optional, is_whole};
const value_kind numbers_value = {"a number or a list of numbers", parse_numbers, NULL};
const value_kind indices_value = {"a list of whole numbers >= 0", parse_numbers, is_whole};
const value_kind range_value = {"[lo, hi] with lo < hi", parse_range, is_finite_number};
const value_kind index_range_value = {"[start, end] with 0 <= start < end", parse_range, is_whole};
