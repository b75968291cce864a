/* These hold on any number of ranks. tests/cli/test_ranks.py also runs them under mpirun. */
#include "job/parallel/alltoall.h"
#include "job/parallel/pieces.h"
#include "job/parallel/progress.h"
#include "job/parallel/reduce.h"
#include "job/parallel/subteam.h"
#include "job/parallel/tree.h"
#include "sketches/distinct/distinct.h"
#include "sketchfold/distinct.h"
#include "sketchfold/mpi.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOBODY (-1)

static sf_team *team;

static void finish(void) {
    sf_team_finish(team);
}

/* Pieces are tiny here, so that every message is cut up as one of gigabytes would be. */
static void start(void) {
    if (team)
        return;
    SF_CHECK_OK(sf_team_start(NULL, NULL, &team, &error));
    SF_CHECK(atexit(finish) == 0);
    team->piece = 24;
}

typedef enum { WRITING, READING, ALLOCATING } fault;

/* The ranks whose bytes have come here, and who fails at what. */
typedef struct {
    sf_buffer ranks;
    int culprit;
    fault fault;
    int pieces_left;
} witness;

static sf_status misbehave(const witness *self, fault now, sf_error *error) {
    return self->culprit == team->rank && self->fault == now ? sf_misuse(error, "rank %d says no", team->rank) : SF_OK;
}

static sf_status write_ranks(void *state, sf_buffer *out, sf_error *error) {
    witness *self = state;
    sf_put_bytes(out, self->ranks.bytes, self->ranks.length);
    if (self->culprit == team->rank && self->fault == ALLOCATING)
        out->length = SIZE_MAX / 2; /* more than its parent can make room for */
    return misbehave(self, WRITING, error);
}

static sf_status read_ranks(void *state, sf_cursor *in, sf_error *error) {
    witness *self = state;
    sf_put_bytes(&self->ranks, in->at, sf_cursor_left(in));
    return misbehave(self, READING, error);
}

static void put_own_rank(sf_buffer *out) {
    for (int i = 0; i < 5; i++)
        sf_put_u64(out, (uint64_t)team->rank);
}

static sf_status reduce_ranks(witness *self, sf_traffic *traffic, sf_error *error) {
    put_own_rank(&self->ranks);
    return sf_reduce_all(team, &(sf_foldable){.state = self, .encode = write_ranks, .absorb = read_ranks}, traffic,
                         error);
}

static void check_in_rank_order(const sf_buffer *ranks, uint64_t each) {
    sf_cursor in = sf_cursor_over(ranks->bytes, ranks->length);
    for (uint64_t i = 0; i < each * (uint64_t)team->size; i++)
        SF_CHECK(sf_get_u64(&in) == i / each);
    SF_CHECK(!in.failed && sf_cursor_left(&in) == 0);
}

SF_TEST(the_tree_folds_each_rank_once_and_counts_its_bytes) {
    start();
    witness self = {.culprit = NOBODY};
    sf_traffic traffic;
    SF_CHECK_OK(reduce_ranks(&self, &traffic, &error));
    if (team->rank == 0)
        check_in_rank_order(&self.ranks, 5);
    uint64_t hops = 0;
    for (int rank = 0; rank < team->size; rank++)
        hops += (uint64_t)__builtin_popcount((unsigned)rank);
    SF_CHECK(traffic.bytes_sent == 40 * hops);
    SF_CHECK(1 << traffic.rounds >= team->size && 1 << traffic.rounds < 2 * team->size);
    sf_buffer_free(&self.ranks);
}

static void check_outcome(sf_status status, const sf_error *error, const witness *self, bool met) {
    char expected[32] = "out of memory";
    if (self->fault != ALLOCATING)
        snprintf(expected, sizeof expected, "rank %d says no", self->culprit);
    SF_CHECK(status == (!met ? SF_OK : self->fault == ALLOCATING ? SF_FAILED : SF_MISUSE));
    SF_CHECK_THAT(!met || strcmp(error->message, expected) == 0, "%s", error->message);
}

SF_TEST(a_failure_anywhere_in_the_tree_reaches_every_rank) {
    start();
    for (int culprit = 0; culprit < team->size; culprit++)
        for (fault kind = WRITING; kind <= ALLOCATING; kind++) {
            witness self = {.culprit = culprit, .fault = kind};
            sf_error error;
            bool has_children = culprit % 2 == 0 && culprit + 1 < team->size;
            check_outcome(reduce_ranks(&self, NULL, &error), &error, &self,
                          kind == READING ? has_children : culprit > 0);
            sf_buffer_free(&self.ranks);
        }
}

static sf_status produce_rank(void *state, sf_buffer *piece, sf_error *error) {
    witness *self = state;
    if (self->pieces_left-- == 0)
        return misbehave(self, WRITING, error);
    put_own_rank(piece);
    return SF_OK;
}

SF_TEST(a_gather_of_pieces_keeps_rank_order_and_survives_failures) {
    start();
    for (int culprit = NOBODY; culprit < team->size; culprit++)
        for (fault kind = WRITING; kind <= READING; kind++) {
            witness self = {.culprit = culprit, .fault = kind, .pieces_left = 3};
            sf_error error;
            uint64_t sent = 0;
            sf_status status =
                sf_pieces_gather_all(team, &(sf_pieces){&self, produce_rank, read_ranks, NULL}, &sent, &error);
            check_outcome(status, &error, &self, kind == READING ? culprit == 0 : culprit != NOBODY);
            SF_CHECK(status != SF_OK || sent == 120 * (uint64_t)(team->size - 1));
            if (status == SF_OK && team->rank == 0)
                check_in_rank_order(&self.ranks, 15);
            sf_buffer_free(&self.ranks);
        }
}

/* Each rank has a number of pieces of its own for each other. */
static sf_status turn_to(void *state, int to, int from, sf_error *error) {
    (void)from, (void)error;
    ((witness *)state)->pieces_left = 1 + (to + 2 * team->rank) % 3;
    return SF_OK;
}

SF_TEST(an_exchange_of_pieces_goes_round_the_ring_and_survives_failures) {
    start();
    for (int culprit = NOBODY; culprit < team->size; culprit++)
        for (fault kind = WRITING; kind <= READING; kind++) {
            witness self = {.culprit = culprit, .fault = kind};
            sf_error error;
            const sf_pieces pieces = {&self, produce_rank, read_ranks, turn_to};
            const sf_status status = sf_pieces_exchange_all(team, &pieces, &(uint64_t){0}, &error);
            check_outcome(status, &error, &self, culprit != NOBODY && team->size > 1);
            sf_cursor in = sf_cursor_over(self.ranks.bytes, self.ranks.length);
            for (int step = 1; status == SF_OK && step < team->size; step++) {
                const int from = (team->rank + team->size - step) % team->size;
                for (int word = 0; word < 5 * (1 + (team->rank + 2 * from) % 3); word++)
                    SF_CHECK(sf_get_u64(&in) == (uint64_t)from);
            }
            SF_CHECK(status != SF_OK || (!in.failed && !sf_cursor_left(&in)));
            sf_buffer_free(&self.ranks);
        }
}

SF_TEST(the_lowest_failed_rank_speaks_for_all) {
    start();
    witness self = {.culprit = team->size / 2};
    sf_error error;
    sf_status status = team->rank > self.culprit ? sf_fail(&error, "later") : misbehave(&self, WRITING, &error);
    check_outcome(sf_agree_all(team, status, &error), &error, &self, true);
}

SF_TEST(broadcasts_sums_and_maxima_go_in_pieces) {
    start();
    enum { COUNT = 5000 };
    uint64_t sums[COUNT], maxima[COUNT], size = (uint64_t)team->size;
    sf_buffer bytes = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        sums[i] = maxima[i] = i + (uint64_t)team->rank;
        sf_put_u64(&bytes, sums[i]);
    }
    sf_sum_all(team, sums, COUNT);
    sf_max_all(team, maxima, COUNT);
    SF_CHECK_OK(sf_broadcast_all(team, &bytes, &error));
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    for (uint64_t i = 0; i < COUNT; i++)
        SF_CHECK(sums[i] == size * i + size * (size - 1) / 2 && maxima[i] == i + size - 1 && sf_get_u64(&in) == i);
    SF_CHECK(sf_cursor_left(&in) == 0);
    sf_buffer_free(&bytes);
}

/* The others have endless work, so this ends only if the word reaches them. */
SF_TEST(one_ranks_wish_halts_all_and_the_highest_wins) {
    start();
    for (int wisher = 0; wisher < team->size; wisher++) {
        sf_progress *progress;
        SF_CHECK_OK(sf_progress_start_all(team, "test", "rows", 0, 100, &progress, &error));
        while (!sf_progress_advance(progress, 1, team->rank == wisher ? SF_HALT_TO_SAVE : SF_HALT_NONE))
            usleep(200);
        bool fails_late = team->rank == team->size - 1 && wisher % 2;
        SF_CHECK(sf_progress_finish_all(progress, fails_late ? SF_HALT_FAILED : SF_HALT_NONE) ==
                 (wisher % 2 ? SF_HALT_FAILED : SF_HALT_TO_SAVE));
    }
}

static sf_status count_team(sf_team *smaller, void *count, sf_error *error) {
    sf_sum_all(smaller, count, 1);
    return sf_agree_all(smaller, SF_OK, error);
}

SF_TEST(the_first_ranks_make_a_team_of_their_own) {
    start();
    for (int size = 1; size <= team->size; size += 2) {
        uint64_t count = 1;
        SF_CHECK_OK(sf_on_first_ranks_all(team, size, count_team, &count, &error));
        SF_CHECK(count == (uint64_t)(team->rank < size ? size : 1));
    }
}

static sf_summary *summary_of_rank(uint64_t seed) {
    const int64_t values[] = {-1, team->rank};
    return sf_test_summary(&(sf_spec){.algorithm = &sf_hll}, (sf_hashing){SF_HASH_XXH3, seed},
                           (sf_array){.type = SF_INT64, .count = 2, .values = values});
}

SF_TEST(the_library_reduces_over_the_callers_communicator) {
    start();
    sf_summary *summary = summary_of_rank(1), *unlike = summary_of_rank((uint64_t)team->rank);
    SF_CHECK_FAILS(sf_summary_reduce(summary, MPI_COMM_NULL, &error), "intracommunicator");
    if (team->size > 1) {
        MPI_Comm half;
        int place, size;
        MPI_Comm_split(MPI_COMM_WORLD, team->rank % 2, -team->rank, &half);
        MPI_Comm_rank(half, &place);
        MPI_Comm_size(half, &size);
        sf_estimate distinct;
        SF_CHECK_OK(sf_summary_reduce(summary, half, &error));
        SF_CHECK_OK(sf_summary_distinct(summary, 0.95, &distinct, &error));
        SF_CHECK(place > 0 || distinct.estimate == size + 1);
        MPI_Comm_free(&half);
        SF_CHECK_FAILS(sf_summary_reduce(team->rank == 1 ? NULL : unlike, MPI_COMM_WORLD, &error), "rank 1 has no");
        SF_CHECK_FAILS(sf_summary_reduce(unlike, MPI_COMM_WORLD, &error), "seed");
    }
    sf_summary_destroy(summary);
    sf_summary_destroy(unlike);
}
