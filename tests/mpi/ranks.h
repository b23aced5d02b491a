/* What the suites of test_ranks share. All ranks run every test, with the back end entered. */
#ifndef TEST_RANKS_H
#define TEST_RANKS_H

#include "core/exchange.h"
#include "tests/library/support.h"

extern parhelion_communicator world;
/* What `context` was made with. */
extern parhelion_context_options world_options;

/* Device memory that lasts until the test ends: a copy of `from`, or undefined if that is NULL. */
void *on_device(const void *from, int64_t bytes);
/* A copy that lasts until the program ends. */
void *on_host(const void *from, int64_t bytes);
int free_device_memory(void **state);

#define RANKS_TEST(function) cmocka_unit_test_teardown(function, free_device_memory)

/* Each returns its number of failures. */
int test_contexts(void);
int test_exchanges(void);
int test_regions(void);
int test_shared_image(void);

#endif
