#include "app/tree.h"

#include <inttypes.h>
#include <string.h>

#include "io/pool.h"

const char *origin_text(origin from) {
    return from.file ? pool_format("%s:%" PRId64, from.file, from.line) : "command line";
}

node *node_new(node_kind kind, origin from) {
    node *fresh = pool_allocate(sizeof *fresh);
    *fresh = (node){.kind = kind, .text = "", .from = from};
    return fresh;
}

node *node_scalar(const char *text, origin from) {
    node *scalar = node_new(NODE_SCALAR, from);
    scalar->text = text;
    return scalar;
}

void node_append(node *parent, const char *key, node *child) {
    child->key = key;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
}

node *node_find(const node *map, const char *key) {
    node *child = map->first;
    while (child && strcmp(child->key, key) != 0)
        child = child->next;
    return child;
}

void node_assign(node *place, const node *value) {
    node assigned = *value;
    assigned.key = place->key;
    assigned.next = place->next;
    *place = assigned;
}

void node_wrap(node *value, const char *key) {
    node *inner = node_new(NODE_SCALAR, value->from), *map = node_new(NODE_MAP, value->from);
    node_assign(inner, value);
    node_append(map, key, inner);
    node_assign(value, map);
}
