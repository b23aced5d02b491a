/* Questions about array descriptors, and the staging of host arrays for a GPU. */
#ifndef PH_ARRAY_H
#define PH_ARRAY_H

#include "core/memory.h"

static inline bool ph_given(const parhelion_array *array) {
    return array->type != PARHELION_ABSENT;
}

static inline bool ph_is_index(const parhelion_array *array) {
    return array->type == PARHELION_INT32 || array->type == PARHELION_INT64;
}

static inline bool ph_is_real(const parhelion_array *array) {
    return array->type == PARHELION_FLOAT32 || array->type == PARHELION_FLOAT64;
}

/* Refuses a descriptor with an unknown type or space, or sizes that overflow. */
parhelion_status ph_check_descriptor(ph_error *error, const char *name,
                                     const parhelion_array *array);
/* Refuses an array that differs from its layout in more than its pointer, or lacks that. */
parhelion_status ph_check_against_layout(ph_error *error, const char *name,
                                         const parhelion_array *array,
                                         const parhelion_array *layout);
/* Each element has its own place, with no gaps, in some order of the axes. */
bool ph_is_dense(const parhelion_array *array);

typedef struct ph_shape_text {
    char text[24 * PARHELION_MAX_AXES];
} ph_shape_text;

/* "240x320x3" */
ph_shape_text ph_describe_shape(const parhelion_array *array);

/* The device's copy of the bytes that a host array spans. */
typedef struct ph_stage {
    char *buffer; /* NULL if kernels can use the array where it is */
    int64_t bytes, first_element;
} ph_stage;

ph_stage ph_stage_for(ph_pool *pool, const parhelion_array *layout);
/* Where kernels find the array's first element. */
void *ph_staged_data(const ph_stage *stage, const parhelion_array *array);
void ph_stage_in(parhelion_context *context, const ph_stage *stage, const parhelion_array *array);
void ph_stage_out(parhelion_context *context, const ph_stage *stage, const parhelion_array *array);

#endif
