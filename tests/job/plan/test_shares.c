#include "tests/support/test.h"

#include "job/plan/shares.h"
#include "sketches/base/random.h"

enum { TASKS = 12 };

/* Walks one rank's share on from where the ranks before it ended, and returns its cost. */
static double follow_share(const sf_plan *plan, int rank, int ranks, uint64_t *reached) {
    sf_spans share = {0};
    SF_CHECK_OK(sf_spans_of_plan(plan, &share, &error));
    sf_spans_keep_share(&share, plan, rank, ranks);
    double cost = 0;
    for (const sf_span *span = share.items; span < share.items + share.count; span++) {
        const sf_task *task = &plan->tasks[span->task];
        SF_CHECK(span->first == reached[span->task] && span->first % task->grain == 0);
        reached[span->task] = span->end;
        cost += (double)task->cost * (double)(span->end - span->first) / (double)task->positions;
    }
    sf_spans_free(&share);
    return cost;
}

SF_TEST(shares_cover_every_position_once_evenly_and_split_no_chunk) {
    sf_random random = {3};
    for (int trial = 0; trial < 200; trial++) {
        sf_task tasks[TASKS];
        sf_plan plan = {
            .files = &(sf_plan_files){.items = &(sf_plan_file){.problem = NULL}}, .tasks = tasks, .task_count = TASKS};
        double total = 0, largest_grain = 0;
        for (sf_task *task = tasks; task < tasks + TASKS; task++) {
            *task = (sf_task){.positions = sf_random_next(&random) >> (14 + sf_random_below(&random, 50))};
            task->grain = 1 + sf_random_below(&random, task->positions / 50 + 5);
            task->cost = task->positions * (1 + sf_random_below(&random, 9));
            total += (double)task->cost;
            largest_grain = (double)sf_max((uint64_t)largest_grain, 9 * task->grain);
        }
        int ranks = 1 + (int)sf_random_below(&random, 70);
        uint64_t reached[TASKS] = {0};
        for (int rank = 0; rank < ranks; rank++)
            SF_CHECK(follow_share(&plan, rank, ranks, reached) <= total / ranks + 2 * largest_grain);
        for (int i = 0; i < TASKS; i++)
            SF_CHECK(reached[i] == tasks[i].positions);
    }
}
