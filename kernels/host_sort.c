/* A radix sort from the lowest digit up. Each team counts and moves one chunk of the keys. */
#include "kernels/scan.h"
#include "shapes.h"

#include <string.h>

enum { WIDEST_DIGIT = 12, SHORTEST_CHUNK = 1 << 16, MOST_CHUNKS = 64 };

typedef struct pass {
    uint64_t *keys[2];
    int32_t *order[2]; /* from, and to */
    int32_t *places;   /* of each digit in each chunk */
    int count, chunks, shift, digits;
} pass;

BODY int chunk_start(const pass *args, int chunk) {
    return (int)((int64_t)args->count * chunk / args->chunks);
}

BODY void count_digits(ph_team *team, const pass *shared, int chunk, int part) {
    (void)part;
    const pass args = *shared;
    int32_t *counts = args.places + (ptrdiff_t)chunk * args.digits;
    TEAM_FOR (team, once, 1) {
        memset(counts, 0, sizeof *counts * (size_t)args.digits);
        for (int i = chunk_start(&args, chunk), end = chunk_start(&args, chunk + 1); i < end; i++)
            counts[args.keys[0][i] >> args.shift & (uint64_t)(args.digits - 1)]++;
    }
}

BODY void find_places(const pass *args, int place) {
    for (int digit = 0; digit < args->digits; digit++)
        for (int chunk = 0; chunk < args->chunks; chunk++) {
            const int32_t count = args->places[chunk * args->digits + digit];
            args->places[chunk * args->digits + digit] = place;
            place += count;
        }
}

BODY void move_chunk(ph_team *team, const pass *shared, int chunk, int part) {
    (void)part;
    const pass args = *shared;
    int32_t *places = args.places + (ptrdiff_t)chunk * args.digits;
    TEAM_FOR (team, once, 1)
        for (int i = chunk_start(&args, chunk), end = chunk_start(&args, chunk + 1); i < end; i++) {
            const uint64_t key = args.keys[0][i];
            const int32_t place = places[key >> args.shift & (uint64_t)(args.digits - 1)]++;
            args.keys[1][place] = key;
            args.order[1][place] = args.order[0][i];
        }
}

TEAM_KERNEL(count_digits, pass, 1)
LINE_KERNEL(find_places, pass)
TEAM_KERNEL(move_chunk, pass, 1)

/* An even number of passes leaves the result where the input was. */
// NOLINTNEXTLINE(readability-non-const-parameter): the kernels write
void ph_sort(ph_queue *queue, uint64_t *keys, int32_t *order, int count, int bits, void *work) {
    const int passes = 2 * PH_CEIL_DIVIDE(bits, 2 * WIDEST_DIGIT);
    const int digit_bits = PH_CEIL_DIVIDE(bits, passes);
    uint64_t *both_keys[] = {keys, work};
    int32_t *both_orders[] = {order, (int32_t *)(both_keys[1] + count)};
    for (int p = 0; p < passes; p++) {
        const pass args = {.keys = {both_keys[p % 2], both_keys[1 - p % 2]},
                           .order = {both_orders[p % 2], both_orders[1 - p % 2]},
                           .places = both_orders[1] + count,
                           .count = count,
                           .chunks = PH_MIN(MOST_CHUNKS, 1 + count / SHORTEST_CHUNK),
                           .shift = p * digit_bits,
                           .digits = 1 << digit_bits};
        launch_count_digits(queue, &args, ph_teams_of(args.chunks, 1, 1, 1));
        launch_find_places(queue, &args, 1);
        launch_move_chunk(queue, &args, ph_teams_of(args.chunks, 1, 1, 1));
    }
}
