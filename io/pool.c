#include "io/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/temporary.h"

typedef struct block {
    struct block *previous;
    max_align_t contents[];
} block;

static block *newest;

void *pool_allocate(size_t bytes) {
    block *fresh = calloc(1, sizeof *fresh + bytes);
    if (!fresh) {
        temporary_discard();
        fputs("parhelion: out of memory\n", stderr);
        _Exit(4);
    }
    fresh->previous = newest;
    newest = fresh;
    return fresh->contents;
}

char *pool_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = pool_allocate(bytes);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void *pool_grow(void *items, int64_t count, size_t item_bytes) {
    if (count == 0)
        return pool_allocate(item_bytes);
    if (count & (count - 1)) /* the capacity is the next power of two */
        return items;
    const size_t bytes = (size_t)count * item_bytes;
    return memcpy(pool_allocate(2 * bytes), items, bytes);
}

void pool_release(void) {
    while (newest) {
        block *previous = newest->previous;
        free(newest);
        newest = previous;
    }
}

void text_list_add(text_list *list, const char *text) {
    list->items = (const char **)pool_grow((void *)list->items, list->count, sizeof *list->items);
    list->items[list->count++] = text;
}

const char *text_join(const char *list, const char *separator, const char *item) {
    return pool_format("%s%s%s", list, *list ? separator : "", item);
}
