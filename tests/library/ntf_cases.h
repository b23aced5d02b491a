/* The tests of the `ntf` task that hold on any number of ranks. */
#ifndef TEST_NTF_CASES_H
#define TEST_NTF_CASES_H

#include "support.h"

extern const struct CMUnitTest ntf_cases[];
extern const int ntf_case_count;

#endif
