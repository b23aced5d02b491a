/* What the library's tests share. Each suite takes the device as its argument. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include "parhelion.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

extern parhelion_context *context;

/* That of `context`, if it has several ranks. */
extern parhelion_communicator *test_ranks;

/* How many random cases to run where one rank alone would run this many. */
int case_count(int alone);

/* Opens the device that argv[1] names, and runs the tests that match argv[2], or all. Returns the
 * exit code, which is CTest's code for a skip if the device is a GPU that is not there. */
int run_on_device(int argc, char **argv, const struct CMUnitTest *tests, int count);

void assert_ok(parhelion_status status);
void assert_refused(parhelion_status status, parhelion_status expected, const char *words);
void assert_near(const double *actual, const double *expected, int64_t count, double tolerance);

/* Seeded, so that every run sees the same cases. */
void seed(uint64_t value);
double uniform(double low, double high);
int pick(int low, int high);
bool chance(double probability);

/* Zeroed memory that lasts until the test ends. */
void *temporary(int64_t bytes);
double *doubles(int64_t count);
double *random_doubles(int64_t count, double low, double high);

#endif
