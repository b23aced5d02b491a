/* Maps and reductions over `count` items, with body(args, item) and body(args, item, totals). */
#ifndef PH_LINE_H
#define PH_LINE_H

#include "shapes.h"

#define LINE_KERNEL(body, type)                                                                    \
    BODY void body##_line(const type *args, int item, int column) {                                \
        (void)column;                                                                              \
        body(args, item);                                                                          \
    }                                                                                              \
    MAP_KERNEL(body##_line, type)                                                                  \
    static void launch_##body(ph_queue *queue, const type *args, int count) {                      \
        launch_##body##_line(queue, args, count, 1);                                               \
    }

#define LINE_REDUCE_KERNEL(body, type, sums, maxes)                                                \
    BODY void body##_line(const type *args, int item, int column, double *totals) {                \
        (void)column;                                                                              \
        body(args, item, totals);                                                                  \
    }                                                                                              \
    REDUCE_KERNEL(body##_line, type, sums, maxes)                                                  \
    static void launch_##body(ph_queue *queue, const type *args, int count, double *totals) {      \
        launch_##body##_line(queue, args, count, 1, totals);                                       \
    }

#endif
