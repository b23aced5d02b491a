/* The program's errors: one of the library's statuses, and a message that gains context on its way
 * up. The status decides the exit code. */
#ifndef PARHELION_IO_FAILURE_H
#define PARHELION_IO_FAILURE_H

#include "parhelion.h"

typedef struct failure {
    char text[4096];
} failure;

/* Puts the formatted text before the message so far, with a colon between them. */
__attribute__((format(printf, 2, 3))) void failure_prefix(failure *why, const char *format, ...);
__attribute__((format(printf, 2, 3))) void failure_set(failure *why, const char *format, ...);

#define FAIL_JOB(why, ...) (failure_set(why, __VA_ARGS__), PARHELION_ERROR_ARGUMENT)
#define FAIL_DATA(why, ...) (failure_set(why, __VA_ARGS__), PARHELION_ERROR_DATA)
#define FAIL_MEMORY(why, ...) (failure_set(why, __VA_ARGS__), PARHELION_ERROR_MEMORY)

/* Returns from the caller if `call` fails. */
#define TRY(call) TRY_ELSE(call, (void)0)
/* The same, and says where it happened. */
#define TRY_IN(call, why, ...) TRY_ELSE(call, failure_prefix(why, __VA_ARGS__))

#define TRY_ELSE(call, action)                                                                     \
    do {                                                                                           \
        const parhelion_status tried = (call);                                                     \
        if (tried != PARHELION_OK) {                                                               \
            action;                                                                                \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

#endif
