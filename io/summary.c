#include "io/summary.h"

#include <assert.h>

static void add(summary *facts, summary_entry entry) {
    assert(facts->count < SUMMARY_CAPACITY);
    facts->entries[facts->count++] = entry;
}

void summary_word(summary *facts, const char *key, const char *word) {
    add(facts, (summary_entry){.key = key, .kind = SUMMARY_WORD, .text = word});
}

void summary_text(summary *facts, const char *key, const char *text) {
    add(facts, (summary_entry){.key = key, .kind = SUMMARY_TEXT, .text = text});
}

void summary_integer(summary *facts, const char *key, int64_t value) {
    add(facts, (summary_entry){.key = key, .kind = SUMMARY_INTEGER, .integer = value});
}

void summary_real(summary *facts, const char *key, double value) {
    add(facts, (summary_entry){.key = key, .kind = SUMMARY_REAL, .real = value});
}

void summary_integers(summary *facts, const char *key, const int64_t *values, int64_t length) {
    add(facts, (summary_entry){
                   .key = key, .kind = SUMMARY_INTEGERS, .integers = values, .length = length});
}

void summary_reals(summary *facts, const char *key, const double *values, int64_t length) {
    add(facts,
        (summary_entry){.key = key, .kind = SUMMARY_REALS, .reals = values, .length = length});
}
