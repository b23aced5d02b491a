/* What a run says about itself, on standard output and inside its outputs. */
#ifndef PARHELION_IO_SUMMARY_H
#define PARHELION_IO_SUMMARY_H

#include <stdint.h>

/* The two entries that every format keeps: together they tell a finished output of a given job. */
#define SUMMARY_IDENTITY "identity"
#define SUMMARY_STOP_REASON "stop_reason"

typedef enum summary_kind {
    SUMMARY_WORD, /* one of the program's own, which YAML needs no quotes for */
    SUMMARY_TEXT,
    SUMMARY_INTEGER,
    SUMMARY_REAL,
    SUMMARY_INTEGERS,
    SUMMARY_REALS
} summary_kind;

typedef struct summary_entry {
    const char *key;
    summary_kind kind;
    union {
        const char *text;
        int64_t integer;
        double real;
        const int64_t *integers;
        const double *reals;
    };
    int64_t length; /* of a list */
} summary_entry;

enum { SUMMARY_CAPACITY = 48 };

/* Starts zeroed. Keys, texts and lists are borrowed. */
typedef struct summary {
    int count;
    summary_entry entries[SUMMARY_CAPACITY];
} summary;

void summary_word(summary *facts, const char *key, const char *word);
void summary_text(summary *facts, const char *key, const char *text);
void summary_integer(summary *facts, const char *key, int64_t value);
void summary_real(summary *facts, const char *key, double value);
void summary_integers(summary *facts, const char *key, const int64_t *values, int64_t length);
void summary_reals(summary *facts, const char *key, const double *values, int64_t length);

#endif
