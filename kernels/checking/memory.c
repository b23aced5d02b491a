/* "Device" memory starts as NaN, and the host crashes if it touches it. */
#include "kernels/checking/checking.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Small, so that tests can run out of it. */
static const int64_t capacity = (int64_t)1 << 28;

void ph_expose_memory(ph_queue *queue, bool exposed) {
    for (const mapping *m = queue->mappings; m; m = m->next)
        (void)mprotect(m->pages, m->length, exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

int64_t ph_checking_bytes_free(ph_queue *queue) {
    int64_t bytes = capacity;
    for (const mapping *m = queue->mappings; m; m = m->next)
        bytes -= m->pages + m->length - m->memory;
    return bytes;
}

void *ph_checking_allocate(ph_queue *queue, parhelion_space space, int64_t bytes) {
    if (space == PARHELION_HOST)
        return malloc((size_t)bytes);
    if (bytes > ph_checking_bytes_free(queue))
        return NULL;
    const size_t page = (size_t)getpagesize(), size = PH_ROUND_UP((size_t)bytes, sizeof(ph_lanes));
    const size_t length = PH_ROUND_UP(size, page);
    mapping *added = malloc(sizeof *added);
    char *pages = added ? mmap(NULL, length + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                        : MAP_FAILED;
    if (pages == MAP_FAILED) {
        free(added);
        return NULL;
    }
    *added = (mapping){queue->mappings, pages, pages + length - size, length};
    queue->mappings = added;
    ph_expose_memory(queue, true);
    memset(pages, 0xFF, length);
    ph_expose_memory(queue, false);
    return added->memory;
}

void ph_checking_release(ph_queue *queue, parhelion_space space, void *memory) {
    if (space == PARHELION_HOST) {
        free(memory);
        return;
    }
    mapping **link = &queue->mappings;
    while ((*link)->memory != memory)
        link = &(*link)->next;
    mapping *found = *link;
    *link = found->next;
    (void)munmap(found->pages, found->length + (size_t)getpagesize());
    free(found);
}
