/* Reads the caller's arrays in host memory, whatever their type. */
#ifndef PARHELION_REFERENCE_ELEMENTS_H
#define PARHELION_REFERENCE_ELEMENTS_H

#include "parhelion.h"

#include <stddef.h>

static inline bool is_given(const parhelion_array *array) {
    return array->type != PARHELION_ABSENT;
}

static inline size_t element_size(const parhelion_array *array) {
    switch (array->type) {
    case PARHELION_UINT8:
        return 1;
    case PARHELION_UINT16:
    case PARHELION_INT16:
        return 2;
    case PARHELION_FLOAT32:
        return 4;
    default:
        return 8;
    }
}

/* `at` counts elements from `array->data`. */
static inline double element_at(const parhelion_array *array, int64_t at) {
    switch (array->type) {
    case PARHELION_UINT8:
        return ((const uint8_t *)array->data)[at];
    case PARHELION_UINT16:
        return ((const uint16_t *)array->data)[at];
    case PARHELION_INT16:
        return ((const int16_t *)array->data)[at];
    case PARHELION_FLOAT32:
        return ((const float *)array->data)[at];
    default:
        return ((const double *)array->data)[at];
    }
}

/* An array of one axis is its only column. */
static inline double element_in_column(const parhelion_array *array, int64_t row, int64_t column) {
    int64_t column_start = array->axes > 1 ? column * array->strides[1] : 0;
    return element_at(array, column_start + (row * array->strides[0]));
}

static inline int64_t index_at(const parhelion_array *array, int64_t position) {
    int64_t at = position * array->strides[0];
    return array->type == PARHELION_INT32 ? ((const int32_t *)array->data)[at]
                                          : ((const int64_t *)array->data)[at];
}

#endif
