#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "app/tree.h"
#include "io/pool.h"

const char *real_text(double value) {
    if (!isfinite(value))
        return isnan(value) ? ".nan" : value > 0 ? ".inf" : "-.inf";
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    const int mantissa = (int)strcspn(text, "e");
    return pool_format("%.*s%s%s", mantissa, text, strchr(text, '.') ? "" : ".0", text + mantissa);
}

typedef struct writer {
    yaml_emitter_t emitter;
    yaml_event_t event;
    failure *why;
} writer;

/* `made` is the result of the call that has filled in the event. */
static parhelion_status emit(writer *state, int made) {
    if (!made || !yaml_emitter_emit(&state->emitter, &state->event))
        return FAIL_MEMORY(state->why, "no memory to write YAML");
    return PARHELION_OK;
}

static parhelion_status write_scalar(writer *state, const char *text, bool quoted) {
    const yaml_scalar_style_t style =
        quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE;
    if (!yaml_scalar_event_initialize(&state->event, NULL, NULL, (const yaml_char_t *)text, -1,
                                      true, true, style))
        return FAIL_JOB(state->why, "'%s' is not UTF-8 text, which a job must be", text);
    return emit(state, true);
}

static parhelion_status write_value(writer *state, const node *value) {
    if (value->kind == NODE_SCALAR)
        return write_scalar(state, value->text, value->quoted);
    yaml_event_t *event = &state->event;
    const bool is_map = value->kind == NODE_MAP;
    TRY(emit(state, is_map ? yaml_mapping_start_event_initialize(event, NULL, NULL, true,
                                                                 YAML_BLOCK_MAPPING_STYLE)
                           : yaml_sequence_start_event_initialize(event, NULL, NULL, true,
                                                                  YAML_FLOW_SEQUENCE_STYLE)));
    for (const node *child = value->first; child; child = child->next) {
        if (is_map)
            TRY(write_scalar(state, child->key, false));
        TRY(write_value(state, child));
    }
    return emit(state, is_map ? yaml_mapping_end_event_initialize(event)
                              : yaml_sequence_end_event_initialize(event));
}

static parhelion_status write_document(writer *state, const node *root, FILE *stream) {
    yaml_event_t *event = &state->event;
    yaml_emitter_set_output_file(&state->emitter, stream);
    yaml_emitter_set_unicode(&state->emitter, true);
    yaml_emitter_set_width(&state->emitter, -1);
    TRY(emit(state, yaml_stream_start_event_initialize(event, YAML_UTF8_ENCODING)));
    TRY(emit(state, yaml_document_start_event_initialize(event, NULL, NULL, NULL, true)));
    TRY(write_value(state, root));
    TRY(emit(state, yaml_document_end_event_initialize(event, true)));
    return emit(state, yaml_stream_end_event_initialize(event));
}

parhelion_status tree_write(const node *root, const char **text, failure *why) {
    char *buffer = NULL;
    size_t bytes = 0;
    writer state = {.why = why};
    FILE *stream = open_memstream(&buffer, &bytes);
    const parhelion_status status = stream && yaml_emitter_initialize(&state.emitter)
                                        ? write_document(&state, root, stream)
                                        : emit(&state, false);
    yaml_emitter_delete(&state.emitter);
    if (stream)
        fclose(stream);
    if (status == PARHELION_OK)
        *text = pool_format("%s", buffer);
    free(buffer);
    return status;
}

static node *integer_node(int64_t value) {
    return node_scalar(pool_format("%" PRId64, value), (origin){0});
}

static node *real_node(double value) {
    return node_scalar(real_text(value), (origin){0});
}

static node *entry_node(const summary_entry *entry) {
    if (entry->kind == SUMMARY_INTEGER)
        return integer_node(entry->integer);
    if (entry->kind == SUMMARY_REAL)
        return real_node(entry->real);
    if (entry->kind == SUMMARY_WORD || entry->kind == SUMMARY_TEXT) {
        node *text = node_scalar(entry->text, (origin){0});
        text->quoted = entry->kind == SUMMARY_TEXT;
        return text;
    }
    node *list = node_new(NODE_LIST, (origin){0});
    for (int64_t i = 0; i < entry->length; i++)
        node_append(list, NULL,
                    entry->kind == SUMMARY_INTEGERS ? integer_node(entry->integers[i])
                                                    : real_node(entry->reals[i]));
    return list;
}

parhelion_status summary_print(const summary *facts, failure *why) {
    node *map = node_new(NODE_MAP, (origin){0});
    for (int i = 0; i < facts->count; i++)
        node_append(map, facts->entries[i].key, entry_node(&facts->entries[i]));
    const char *text = NULL;
    TRY(tree_write(map, &text, why));
    if (fputs(text, stdout) == EOF || fflush(stdout) != 0)
        return FAIL_DATA(why, "cannot write the summary: %s", strerror(errno));
    return PARHELION_OK;
}
