/* Tables of keys. One table drives parsing, overrides, the help and the reference page. */
#ifndef PARHELION_APP_KEYS_H
#define PARHELION_APP_KEYS_H

#include <stddef.h>

#include "app/tree.h"
#include "io/view.h"

typedef struct key key;

typedef struct value_kind {
    const char *expects; /* completes "must be ..." */
    /* Stores the value in `field`, and rewrites it in its one resolved spelling. */
    parhelion_status (*parse)(const key *entry, node *value, void *field, failure *why);
    bool (*allows)(double number);
} value_kind;

/* A table ends with a key that has no name. */
struct key {
    const char *name;
    const value_kind *kind;
    size_t offset;        /* of its field in the table's struct */
    const char *fallback; /* the default as a user would type it; without one, the field stays 0 */
    const char *meaning;
    const char *const *choices; /* ends with NULL */
    const char *default_note;   /* shown instead of the fallback */
    const char *default_needs;  /* the fallback holds only if this other key is given */
    const char *excludes;       /* a key that takes this one's place */
    bool required;
    bool incidental; /* does not change the result, so it is no part of the job's identity */
};

typedef struct key_set {
    const key *keys;
    void *fields;
} key_set;

/* Fills the fields from the map, and leaves the map resolved: in the tables' order, with defaults,
 * absolute paths and one spelling for each value. `sets` ends with one that has no keys. */
parhelion_status keys_bind(const key_set *sets, node *map, failure *why);
/* What the key takes, for people. */
const char *key_expects(const key *entry);
/* Always fails, saying what the key takes and what it got. */
parhelion_status key_reject(const key *entry, const node *value, failure *why);
/* How many letters must change to turn one name into the other, whatever their case. */
int name_distance(const char *typed, const char *name);
/* Whether the text is a number, as C or YAML spell it. */
bool text_to_number(const char *text, double *number);

/* The kinds of value, by the type of their field. */
extern const value_kind flag_value;                            /* bool */
extern const value_kind choice_value;                          /* an enum: the choice's index */
extern const value_kind text_value, path_value;                /* const char * */
extern const value_kind count_value, positive_count_value;     /* int64_t */
extern const value_kind bytes_value;                           /* int64_t */
extern const value_kind positive_value, non_negative_value;    /* double */
extern const value_kind optional_value, optional_limit_value;  /* optional_number */
extern const value_kind optional_count_value;                  /* optional_number */
extern const value_kind numbers_value, indices_value;          /* number_list */
extern const value_kind components_value;                      /* int64_t */
extern const value_kind component_list_value, axis_list_value; /* number_list */
extern const value_kind range_value, index_range_value;        /* number_list of two */
extern const value_kind array_value;                           /* array_spec */
extern const value_kind weight_value, number_or_array_value;   /* number_or_array */

typedef struct number_or_array {
    optional_number number;
    array_spec array;
} number_or_array;

/* Parses an optional_number, as far as the key's kind allows it. */
parhelion_status parse_optional(const key *entry, node *value, void *field, failure *why);
bool is_finite_number(double number);
bool is_non_negative(double number);

/* The long form of an array. */
extern const key array_keys[];

#endif
