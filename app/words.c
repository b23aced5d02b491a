#include "app/words.h"

#include <string.h>

#include "io/pool.h"

static size_t key_length(const char *word) {
    return strcspn(word, "=");
}

static int depth_of(const char *word) {
    int depth = 1;
    for (size_t i = 0; i < key_length(word); i++)
        depth += word[i] == '.';
    return depth;
}

static parhelion_status check_word(char *const *words, int index, failure *why) {
    const char *word = words[index];
    const size_t length = key_length(word);
    if (length == 0 || !word[length])
        return FAIL_JOB(why, "'%s' is not key=value", word);
    if (depth_of(word) >= TREE_MAX_DEPTH)
        return FAIL_JOB(why, "nested more than %d deep", TREE_MAX_DEPTH);
    for (int earlier = 0; earlier < index; earlier++)
        if (strncmp(words[earlier], word, length + 1) == 0)
            return FAIL_JOB(why, "repeated key '%.*s'", (int)length, word);
    return PARHELION_OK;
}

/* Only lists and maps are YAML, so that a path needs no quotes: not even {name}.png. */
static parhelion_status parse_value(const char *text, origin from, node **value, failure *why) {
    const size_t length = strlen(text);
    if ((text[0] == '[' && text[length - 1] == ']') || (text[0] == '{' && text[length - 1] == '}'))
        return tree_read(text, (int64_t)length, from, value, why);
    *value = node_scalar(text, from);
    return PARHELION_OK;
}

static parhelion_status apply_word(node *job, const char *word, origin from, failure *why) {
    node *value = NULL, *place = job;
    TRY(parse_value(word + key_length(word) + 1, from, &value, why));
    char *rest = pool_format("%.*s", (int)key_length(word), word);
    for (const char *name; (name = strsep(&rest, "."));) {
        if (place->kind != NODE_MAP)
            node_wrap(place, "file"); /* an array in its short form */
        if (!node_find(place, name))
            node_append(place, name, node_new(NODE_MAP, from));
        place = node_find(place, name);
    }
    node_assign(place, value);
    return PARHELION_OK;
}

parhelion_status words_apply(node *job, int count, char *const *words, origin from, failure *why) {
    if (count > TREE_MAX_KEYS)
        return FAIL_JOB(why, "command line: more than %d words; quote a glob", TREE_MAX_KEYS);
    for (int i = 0; i < count; i++)
        TRY_IN(check_word(words, i, why), why, "command line");
    /* Outer keys go first, so that data=a.h5 never undoes data.nodata=0. */
    for (int depth = 1; depth < TREE_MAX_DEPTH; depth++)
        for (int i = 0; i < count; i++)
            if (depth_of(words[i]) == depth)
                TRY(apply_word(job, words[i], from, why));
    return PARHELION_OK;
}
