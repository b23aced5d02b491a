#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

void ph_set_message(ph_error *error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
}

parhelion_status ph_while(ph_error *error, parhelion_status status, const char *doing) {
    if (status != PARHELION_OK) {
        const ph_error cause = *error;
        ph_set_message(error, "%s: %s", doing, cause.message);
    }
    return status;
}
