/* The error record: a message that gains context on its way up. */
#ifndef PH_ERROR_H
#define PH_ERROR_H

#include "parhelion.h"

#include <stddef.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ph_error {
    char message[1024];
} ph_error;

/* Replaces the message. */
__attribute__((format(printf, 2, 3))) void ph_set_message(ph_error *error, const char *format, ...);

/* Sets the message, and has the value `status`. */
#define PH_FAIL(error, status, ...) (ph_set_message(error, __VA_ARGS__), (status))

/* Puts "`doing`: " before the message if `status` is a failure. Returns `status`. */
parhelion_status ph_while(ph_error *error, parhelion_status status, const char *doing);

/* Points `pointer` at `count` zeroed elements, for free(), and has the value of a status. */
#define PH_ALLOCATE(error, pointer, count)                                                         \
    (((pointer) = calloc((size_t)(count) + 1, sizeof *(pointer)))                                  \
         ? PARHELION_OK                                                                            \
         : PH_FAIL(error, PARHELION_ERROR_MEMORY, "not enough host memory for %zu bytes",          \
                   (size_t)(count) * sizeof *(pointer)))

#define PH_TRY(call)                                                                               \
    do {                                                                                           \
        const parhelion_status tried = (call);                                                     \
        if (tried != PARHELION_OK)                                                                 \
            return tried;                                                                          \
    } while (0)

#ifdef __cplusplus
}
#endif
#endif
