/* The checking back end's state. */
#ifndef PH_CHECKING_H
#define PH_CHECKING_H

#include "shapes.h"

#include <ucontext.h>

enum { FIBRE_STACK = 1 << 17, MOST_STAGED = 4 };

/* "Device" memory, which ends at a page that is never accessible. */
typedef struct mapping {
    struct mapping *next;
    char *pages, *memory;
    size_t length;
} mapping;

typedef struct fibre {
    ucontext_t context;
    ph_team team;
    bool finished;
    double term;  /* what it offers to team_sum() */
    uint64_t key; /* and to team_largest() */
    int staged_count;
    struct {
        double *room;
        const double *from;
        int count;
    } staged[MOST_STAGED];
    char stack[FIBRE_STACK];
} fibre;

struct ph_queue {
    ph_error *error;
    parhelion_status status;
    mapping *mappings;
    uint64_t random;

    ucontext_t scheduler;
    fibre fibres[MEMBERS];
    ph_team_work *work;
    const void *args;
    int item, part;
};

int64_t ph_checking_bytes_free(ph_queue *queue);
void *ph_checking_allocate(ph_queue *queue, parhelion_space space, int64_t bytes);
void ph_checking_release(ph_queue *queue, parhelion_space space, void *memory);

/* Makes device memory accessible, for the length of a kernel or a copy. */
void ph_expose_memory(ph_queue *queue, bool exposed);

#endif
