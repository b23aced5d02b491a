/* The numbers in a line that ends with '\n', which blanks separate. */
#ifndef PARHELION_IO_TEXT_NUMBERS_H
#define PARHELION_IO_TEXT_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

static inline bool is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r';
}

static inline const char *skip_blanks(const char *at) {
    while (is_blank(*at))
        at++;
    return at;
}

/* Each takes the number at `*at`, and the blanks after it. False if there is no such number. */
bool take_integer(const char **at, int64_t *number); /* beyond 10^18, it is that much */
bool take_real(const char **at, double *number);     /* exactly as strtod() rounds it */

#endif
