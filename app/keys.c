#include "app/keys.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

enum { MAX_NAME = 63 };

static int smaller(int a, int b) {
    return a < b ? a : b;
}

int name_distance(const char *typed, const char *name) {
    const int length = (int)strnlen(typed, MAX_NAME);
    int row[MAX_NAME + 1]; /* of Levenshtein's table */
    for (int j = 0; j <= MAX_NAME; j++)
        row[j] = j;
    for (; *name; name++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            const int replaced = diagonal + (tolower((unsigned char)typed[j - 1]) != *name);
            diagonal = row[j];
            row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static parhelion_status check_known(const key_set *sets, const node *value, failure *why) {
    const char *nearest = "";
    int least = INT_MAX;
    for (const key_set *set = sets; set->keys; set++) {
        for (const key *entry = set->keys; entry->name; entry++) {
            if (strcmp(entry->name, value->key) == 0)
                return PARHELION_OK;
            const int distance = name_distance(value->key, entry->name);
            nearest = distance < least ? entry->name : nearest;
            least = smaller(least, distance);
        }
    }
    return FAIL_JOB(why, "%s: unknown key '%.100s'; the nearest valid key is '%s'",
                    origin_text(value->from), value->key, nearest);
}

const char *key_expects(const key *entry) {
    if (!entry->choices)
        return entry->kind->expects;
    const char *list = "";
    for (const char *const *choice = entry->choices; *choice; choice++)
        list = text_join(list, choice[1] ? ", " : " or ", *choice);
    return list;
}

static const char *as_typed(const node *value) {
    if (value->kind == NODE_SCALAR)
        return *value->text ? pool_format("'%.100s'", value->text) : "empty";
    if (value->kind == NODE_MAP)
        return "a map";
    const char *items = "";
    for (const node *item = value->first; item && strlen(items) < 100; item = item->next)
        items = text_join(items, ", ", item->kind == NODE_SCALAR ? item->text : "...");
    return pool_format("[%.100s]", items);
}

parhelion_status key_reject(const key *entry, const node *value, failure *why) {
    return FAIL_JOB(why, "%s: %s must be %s, not %s", origin_text(value->from), entry->name,
                    key_expects(entry), as_typed(value));
}

/* NULL if the key is missing, or is set to null. */
static node *given(const node *map, const char *name) {
    node *value = node_find(map, name);
    if (!value || value->kind != NODE_SCALAR || value->quoted)
        return value;
    const bool is_null = strcasecmp(value->text, "null") == 0 ||
                         strcasecmp(value->text, "none") == 0 || strcmp(value->text, "~") == 0;
    return is_null ? NULL : value;
}

static parhelion_status bind_key(const key *entry, void *fields, const node *map, node *resolved,
                                 failure *why) {
    const node *typed = given(map, entry->name);
    const bool excluded = entry->excludes && given(map, entry->excludes);
    if (typed && excluded)
        return FAIL_JOB(why, "%s: give %s or %s, not both", origin_text(typed->from), entry->name,
                        entry->excludes);
    if (!typed && entry->required)
        return FAIL_JOB(why, "%s: the key '%s' is required", origin_text(map->from), entry->name);
    const bool has_default =
        entry->fallback && !excluded && (!entry->default_needs || given(map, entry->default_needs));
    if (!typed && !has_default)
        return PARHELION_OK;
    node *value = node_scalar(entry->fallback, map->from);
    if (typed)
        node_assign(value, typed);
    node_append(resolved, entry->name, value);
    return entry->kind->parse(entry, value, (char *)fields + entry->offset, why);
}

parhelion_status keys_bind(const key_set *sets, node *map, failure *why) {
    for (const node *value = map->first; value; value = value->next)
        TRY(check_known(sets, value, why));
    node *resolved = node_new(NODE_MAP, map->from);
    for (const key_set *set = sets; set->keys; set++)
        for (const key *entry = set->keys; entry->name; entry++)
            TRY(bind_key(entry, set->fields, map, resolved, why));
    node_assign(map, resolved);
    return PARHELION_OK;
}
