/* Builds the tree from libyaml's events, since its own loader checks nothing. */
#include <search.h>
#include <string.h>
#include <yaml.h>

#include "app/tree.h"
#include "io/pool.h"

typedef struct anchor {
    const char *name;
    const node *value; /* NULL until the value is complete */
} anchor;

typedef struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    origin from; /* of the present event */
    void *anchors;
    int64_t nodes, bytes;
    failure *why;
} reader;

#define FAIL_HERE(state, ...)                                                                      \
    (failure_set((state)->why, __VA_ARGS__),                                                       \
     failure_prefix((state)->why, "%s", origin_text((state)->from)), PARHELION_ERROR_ARGUMENT)

static parhelion_status read_value(reader *state, int depth, node **value);

static parhelion_status explain_syntax(reader *state) {
    const yaml_parser_t *parser = &state->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return FAIL_MEMORY(state->why, "no memory to read the job");
    if (parser->error == YAML_READER_ERROR)
        return FAIL_JOB(state->why, "%s: not UTF-8 text: %s at byte %zu",
                        state->from.file ? state->from.file : origin_text(state->from),
                        parser->problem, parser->problem_offset);
    state->from.line = (int64_t)parser->problem_mark.line + 1;
    return FAIL_HERE(state,
                     "not valid YAML: %s%s%s. Write `key: value` with plain spaces only, and quote "
                     "a value that starts with { [ or *",
                     parser->problem, parser->context ? " " : "",
                     parser->context ? pool_format("%s from line %zu", parser->context,
                                                   parser->context_mark.line + 1)
                                     : "");
}

static parhelion_status next_event(reader *state) {
    yaml_event_delete(&state->event);
    if (!yaml_parser_parse(&state->parser, &state->event))
        return explain_syntax(state);
    state->from.line = (int64_t)state->event.start_mark.line + 1;
    return PARHELION_OK;
}

/* Aliases count as what they stand for, so that a small file cannot expand without bound. */
static parhelion_status count_node(reader *state, int depth, const char *text) {
    if (depth > TREE_MAX_DEPTH)
        return FAIL_HERE(state, "nested more than %d deep", TREE_MAX_DEPTH);
    if (++state->nodes > TREE_MAX_NODES)
        return FAIL_HERE(state, "more than %d values", TREE_MAX_NODES);
    state->bytes += (int64_t)strlen(text);
    if (state->bytes > TREE_MAX_BYTES)
        return FAIL_HERE(state, "more than %d bytes of values", TREE_MAX_BYTES);
    return PARHELION_OK;
}

static int compare_anchors(const void *a, const void *b) {
    return strcmp(((const anchor *)a)->name, ((const anchor *)b)->name);
}

/* The anchor of this name, which is made if it is new. */
static parhelion_status find_anchor(reader *state, const yaml_char_t *name, anchor **found) {
    anchor *fresh = pool_allocate(sizeof *fresh);
    fresh->name = pool_format("%s", (const char *)name);
    anchor **entry = tsearch(fresh, &state->anchors, compare_anchors);
    if (!entry)
        return FAIL_MEMORY(state->why, "no memory to read the job");
    *found = *entry;
    return PARHELION_OK;
}

static parhelion_status copy_value(reader *state, const node *original, int depth, node **copy) {
    TRY(count_node(state, depth, original->text));
    *copy = node_new(original->kind, state->from);
    (*copy)->text = original->text;
    (*copy)->quoted = original->quoted;
    for (const node *child = original->first; child; child = child->next) {
        node *child_copy = NULL;
        TRY(copy_value(state, child, depth + 1, &child_copy));
        node_append(*copy, child->key, child_copy);
    }
    return PARHELION_OK;
}

static parhelion_status read_alias(reader *state, int depth, node **value) {
    anchor *target = NULL;
    TRY(find_anchor(state, state->event.data.alias.anchor, &target));
    if (!target->value)
        return FAIL_HERE(state, "the alias *%s is cyclic, or has no anchor before it",
                         target->name);
    return copy_value(state, target->value, depth, value);
}

static parhelion_status read_scalar(reader *state, int depth, node **value) {
    const char *text = pool_format("%s", (const char *)state->event.data.scalar.value);
    if (strlen(text) != state->event.data.scalar.length)
        return FAIL_HERE(state, "a value holds the character NUL");
    *value = node_scalar(text, state->from);
    (*value)->quoted = state->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    return count_node(state, depth, text);
}

static parhelion_status read_items(reader *state, int depth, node *list) {
    TRY(next_event(state));
    while (state->event.type != YAML_SEQUENCE_END_EVENT) {
        node *item = NULL;
        TRY(read_value(state, depth + 1, &item));
        node_append(list, NULL, item);
        TRY(next_event(state));
    }
    return PARHELION_OK;
}

static parhelion_status read_entry(reader *state, int depth, node *map) {
    node *name = NULL, *value = NULL;
    TRY(read_value(state, depth + 1, &name));
    if (name->kind != NODE_SCALAR)
        return FAIL_HERE(state, "a key must be a word");
    const node *earlier = node_find(map, name->text);
    if (earlier)
        return FAIL_HERE(state, "repeated key '%s' (first at %s)", name->text,
                         origin_text(earlier->from));
    TRY(next_event(state));
    TRY(read_value(state, depth + 1, &value));
    value->from = name->from;
    node_append(map, name->text, value);
    return PARHELION_OK;
}

static parhelion_status read_entries(reader *state, int depth, node *map) {
    TRY(next_event(state));
    for (int keys = 1; state->event.type != YAML_MAPPING_END_EVENT; keys++) {
        if (keys > TREE_MAX_KEYS)
            return FAIL_HERE(state, "more than %d keys in one map", TREE_MAX_KEYS);
        TRY(read_entry(state, depth, map));
        TRY(next_event(state));
    }
    return PARHELION_OK;
}

static parhelion_status read_collection(reader *state, int depth, node **value) {
    TRY(count_node(state, depth, ""));
    const bool is_list = state->event.type == YAML_SEQUENCE_START_EVENT;
    *value = node_new(is_list ? NODE_LIST : NODE_MAP, state->from);
    return is_list ? read_items(state, depth, *value) : read_entries(state, depth, *value);
}

static const yaml_char_t *anchor_name(const yaml_event_t *event) {
    if (event->type == YAML_SCALAR_EVENT)
        return event->data.scalar.anchor;
    return event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                    : event->data.mapping_start.anchor;
}

/* Reads the value that starts with the present event. */
static parhelion_status read_value(reader *state, int depth, node **value) {
    if (state->event.type == YAML_ALIAS_EVENT)
        return read_alias(state, depth, value);
    anchor unnamed, *label = &unnamed;
    if (anchor_name(&state->event))
        TRY(find_anchor(state, anchor_name(&state->event), &label));
    label->value = NULL;
    TRY(state->event.type == YAML_SCALAR_EVENT ? read_scalar(state, depth, value)
                                               : read_collection(state, depth, value));
    label->value = *value;
    return PARHELION_OK;
}

static parhelion_status read_stream(reader *state, node **root) {
    *root = NULL;
    do {
        TRY(next_event(state));
        if (state->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        node *document = NULL;
        TRY(next_event(state));
        TRY(read_value(state, 1, &document));
        if (document->kind == NODE_SCALAR && !*document->text) /* as after a closing --- */
            continue;
        state->from = document->from;
        if (*root)
            return FAIL_HERE(state, "a second YAML document; a file holds one job");
        *root = document;
    } while (state->event.type != YAML_STREAM_END_EVENT);
    state->from.line = 1;
    return *root ? PARHELION_OK : FAIL_HERE(state, "the job is empty");
}

static void leave_to_pool(void *item) {
    (void)item;
}

parhelion_status tree_read(const char *text, int64_t bytes, origin from, node **root,
                           failure *why) {
    reader state = {.from = from, .why = why};
    if (!yaml_parser_initialize(&state.parser))
        return explain_syntax(&state);
    yaml_parser_set_input_string(&state.parser, (const unsigned char *)text, (size_t)bytes);
    const parhelion_status status = read_stream(&state, root);
    tdestroy(state.anchors, leave_to_pool);
    yaml_event_delete(&state.event);
    yaml_parser_delete(&state.parser);
    return status;
}
