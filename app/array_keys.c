/* Arrays as values: the short form, the long form, and a number in an array's place. */
#include "app/keys.h"

#define FIELD(name) offsetof(array_spec, name)

static parhelion_status parse_files(const key *entry, node *value, void *field, failure *why) {
    array_spec *spec = field;
    spec->is_list = value->kind == NODE_LIST && value->first;
    for (node *item = spec->is_list ? value->first : value; item;
         item = spec->is_list ? item->next : NULL) {
        const char *path = NULL;
        TRY(path_value.parse(entry, item, (void *)&path, why));
        text_list_add(&spec->files, path);
    }
    return PARHELION_OK;
}

static parhelion_status parse_window(const key *entry, node *value, void *field, failure *why) {
    static const key window_keys[] = {
        {.name = "t", .kind = &index_range_value, .offset = FIELD(window[AXIS_T])},
        {.name = "y", .kind = &index_range_value, .offset = FIELD(window[AXIS_Y])},
        {.name = "x", .kind = &index_range_value, .offset = FIELD(window[AXIS_X])},
        {0},
    };
    if (value->kind != NODE_MAP)
        return key_reject(entry, value, why);
    return keys_bind((key_set[]){{window_keys, field}, {0}}, value, why);
}

/* The field of these two is the whole array_spec. */
static const value_kind files_value = {"a path, a glob or a list of them", parse_files, NULL};
static const value_kind window_value = {"a map such as {y: [0, 500]}", parse_window, NULL};

const key array_keys[] = {
    {"file", &files_value, 0, .required = true,
     .meaning = "`FILE` or `FILE:NAME`. A glob or a list gives frames."},
    {"name", &text_value, FIELD(name), .default_note = "the only array that fits",
     .meaning = "The array within the file."},
    {"axes", &text_value, FIELD(axes), .default_note = "as declared, or yx, yxc or tyxc",
     .meaning = "The stored order, after any `reshape`: t for frames, y for rows, x for columns "
                "and c for channels, as in `cyx`."},
    {"reshape", &indices_value, FIELD(reshape),
     .meaning = "A new shape for the same values, as NumPy's `reshape` gives it."},
    {"order", &choice_value, FIELD(order), .default_note = "C",
     .choices = (const char *const[]){"C", "F", NULL},
     .meaning = "Whether `reshape` goes through the values row-major (C) or column-major (F)."},
    {"window", &window_value, 0,
     .meaning = "A range for any of t, y and x. Each leaves out its end."},
    {"bands", &indices_value, FIELD(bands), .default_note = "all",
     .meaning = "The channels to take, in this order, counted from 0."},
    {"scale", &optional_value, FIELD(scale), .default_note = "as declared, or 1",
     .meaning = "Values are stored * scale + offset."},
    {"offset", &optional_value, FIELD(offset), .default_note = "as declared, or 0",
     .meaning = "Added after the scale."},
    {"nodata", &numbers_value, FIELD(nodata),
     .meaning = "Stored values that become NaN, besides those that the file declares."},
    {0},
};

static parhelion_status parse_array(const key *entry, node *value, void *field, failure *why) {
    if (value->kind != NODE_MAP && !value->first && !*value->text)
        return key_reject(entry, value, why);
    if (value->kind != NODE_MAP)
        node_wrap(value, "file");
    TRY_IN(keys_bind((key_set[]){{array_keys, field}, {0}}, value, why), why, "%s", entry->name);
    return PARHELION_OK;
}

static parhelion_status parse_either(const key *entry, node *value, void *field, failure *why) {
    number_or_array *either = field;
    double number = 0;
    return text_to_number(value->text, &number) ? parse_optional(entry, value, &either->number, why)
                                                : parse_array(entry, value, &either->array, why);
}

const value_kind array_value = {"an array", parse_array, NULL};
const value_kind weight_value = {"a number >= 0 or an array", parse_either, is_non_negative};
const value_kind number_or_array_value = {"a finite number or an array", parse_either,
                                          is_finite_number};
