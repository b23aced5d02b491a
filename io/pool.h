/* Small things that live as long as the job: names, paths, keys. Pixels never go here. These calls
 * are for the main thread, and do not fail: without memory, the program ends with exit code 4. */
#ifndef PARHELION_IO_POOL_H
#define PARHELION_IO_POOL_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed. */
__attribute__((returns_nonnull)) void *pool_allocate(size_t bytes);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *pool_format(const char *format, ...);
/* Makes room for one more item in an array that starts as NULL and grows only by this call. */
__attribute__((returns_nonnull)) void *pool_grow(void *items, int64_t count, size_t item_bytes);
void pool_release(void);

typedef struct text_list {
    int64_t count;
    const char **items;
} text_list;

void text_list_add(text_list *list, const char *text);
/* Appends `item` to `list`, after `separator` unless the list is empty. */
const char *text_join(const char *list, const char *separator, const char *item);

#endif
