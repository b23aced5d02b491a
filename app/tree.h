/* YAML as a tree in the pool, with the place that each part came from. */
#ifndef PARHELION_APP_TREE_H
#define PARHELION_APP_TREE_H

#include "io/failure.h"
#include "io/summary.h"

enum {
    TREE_MAX_BYTES = 1 << 20,
    TREE_MAX_DEPTH = 16,
    TREE_MAX_NODES = 100000,
    TREE_MAX_KEYS = 200
};

typedef struct origin {
    const char *file; /* NULL for the command line */
    int64_t line;
    const char *folder; /* absolute; where relative paths start */
} origin;

typedef enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP } node_kind;

typedef struct node {
    node_kind kind;
    const char *key;  /* within a map */
    const char *text; /* of a scalar */
    bool quoted;
    origin from;
    struct node *first, *last, *next;
} node;

/* "job.yaml:3", or "command line". */
const char *origin_text(origin from);

node *node_new(node_kind kind, origin from);
node *node_scalar(const char *text, origin from);
void node_append(node *parent, const char *key, node *child);
/* NULL if the map lacks the key. */
node *node_find(const node *map, const char *key);
/* Gives `place` the value of `value`. It keeps its key and its siblings. */
void node_assign(node *place, const node *value);
/* Turns a value into a map that holds it under `key`. */
void node_wrap(node *value, const char *key);

/* Parses one document. Repeated keys, cyclic aliases and anything beyond the limits are errors. */
parhelion_status tree_read(const char *text, int64_t bytes, origin from, node **root, failure *why);
/* Fails on text that is not UTF-8. */
parhelion_status tree_write(const node *root, const char **text, failure *why);
/* The shortest form that reads back as the same number, and as a float in YAML 1.1 too. */
const char *real_text(double value);
parhelion_status summary_print(const summary *facts, failure *why);

#endif
