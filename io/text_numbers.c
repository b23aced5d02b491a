/* strtod() would take most of the time of reading a matrix, so it gets only the rare cases. */
#include "io/text_numbers.h"

#include <float.h>
#include <stdlib.h>

#define LARGEST_INTEGER 1000000000000000000

/* 64 bits hold any 19 digits, and the significant bits of 10^27. */
enum { EXACT_DIGITS = 19, EXACT_POWER = 27 };
enum { HAS_WIDE_REALS = LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113 };

static const long double powers_of_ten[EXACT_POWER + 1] = {
    1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
    1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
    1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static const char *skip_sign(const char *at) {
    return at + (*at == '-' || *at == '+');
}

static const char *skip_zeros(const char *at) {
    while (*at == '0')
        at++;
    return at;
}

/* Appends the digits to `*number`, which may wrap around. */
static const char *add_digits(const char *at, uint64_t *number) {
    uint64_t sum = *number;
    for (; is_digit(*at); at++)
        sum = 10 * sum + (uint64_t)(*at - '0');
    *number = sum;
    return at;
}

static bool ends_word(const char *end, const char **at) {
    if (!is_blank(*end) && *end != '\n')
        return false;
    *at = skip_blanks(end);
    return true;
}

bool take_integer(const char **at, int64_t *number) {
    const char *start = skip_sign(*at), *significant = skip_zeros(start);
    uint64_t size = 0;
    const char *end = add_digits(significant, &size);
    size = end - significant < EXACT_DIGITS ? size : LARGEST_INTEGER;
    *number = **at == '-' ? -(int64_t)size : (int64_t)size;
    return end > start && ends_word(end, at);
}

/* Both factors are exact, so the wide result is rounded once. Rounding it again is right too,
 * unless it lies halfway between two doubles: then its mirror image is the other one. */
static bool scale_exactly(uint64_t digits, int64_t power, double *number) {
    if (!HAS_WIDE_REALS || power < -EXACT_POWER || power > EXACT_POWER)
        return false;
    const long double wide = power < 0 ? (long double)digits / powers_of_ten[-power]
                                       : (long double)digits * powers_of_ten[power];
    *number = (double)wide;
    const long double mirrored = wide + (wide - *number);
    return wide == *number || mirrored != (double)mirrored;
}

static bool take_short_decimal(const char **at, double *number) {
    const char *start = skip_sign(*at), *significant = skip_zeros(start);
    uint64_t digits = 0;
    const char *end = add_digits(significant, &digits);
    int64_t count = end - significant, decimals = 0, exponent = 0;
    if (*end == '.') {
        const char *fraction = end + 1;
        significant = count ? fraction : skip_zeros(fraction);
        end = add_digits(significant, &digits);
        count += end - significant;
        decimals = end - fraction;
    }
    if ((!is_digit(*start) && decimals == 0) || count > EXACT_DIGITS)
        return false;
    const char *next = end + 1;
    const bool has_exponent = *end == 'e' || *end == 'E';
    if (!(has_exponent ? take_integer(&next, &exponent) : ends_word(end, &next)) ||
        !scale_exactly(digits, exponent - decimals, number))
        return false;
    *number = **at == '-' ? -*number : *number;
    *at = next;
    return true;
}

bool take_real(const char **at, double *number) {
    if (take_short_decimal(at, number))
        return true;
    if (**at <= ' ') /* strtod() would skip it, and go on into the next line */
        return false;
    char *end = NULL;
    *number = strtod(*at, &end);
    return end > *at && ends_word(end, at);
}
