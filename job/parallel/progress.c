/* Notes travel along the merge tree, and no rank waits for one while it has work.
 *
 * Upwards, a rank reports its subtree's work and highest wish: now and then, at once when the wish rises, and a last
 * time when the whole subtree has finished. Downwards go at most two orders: to leave the work, and the last one. */
#include "job/parallel/progress.h"

#include "job/parallel/tree.h"

#include <math.h>
#include <stdlib.h>

#define POLL_SECONDS 4e-3
/* Reports thin out as a phase goes on, so that a long scan sends hardly more than a short one. */
#define SHORTEST_REPORT_SECONDS 0.25
#define REPORT_SHARE 0.01

typedef struct {
    uint64_t work;
    uint32_t wish, last;
} note;

typedef struct {
    note content;
    bool given;
    MPI_Request requests[SF_MOST_CHILDREN];
} order;

struct sf_progress {
    sf_team *team;
    sf_progress_report shown;
    note own, reported;
    MPI_Request report;
    double next_poll, next_report;
    note from_parent, from_children[SF_MOST_CHILDREN]; /* the latest */
    order leave, last;
};

static note *latest_from(sf_progress *progress, int sender) {
    for (int child = 0; child < progress->team->child_count; child++)
        if (progress->team->children[child] == sender)
            return &progress->from_children[child];
    return &progress->from_parent;
}

/* The next phase begins with an agreement, so no note of it can be taken for one of this. */
static void read_notes(sf_progress *progress) {
    const sf_team *team = progress->team;
    for (int sender; team->size > 1 && sf_team_has_message(team, MPI_ANY_SOURCE, SF_TAG_NOTE, &sender);)
        MPI_Recv(latest_from(progress, sender), sizeof(note), MPI_BYTE, sender, SF_TAG_NOTE, team->ranks,
                 MPI_STATUS_IGNORE);
}

/* A rank that has finished its work can afford to wait. */
static bool may_report(sf_progress *progress) {
    int completed = true;
    if (progress->own.last)
        MPI_Wait(&progress->report, MPI_STATUS_IGNORE);
    else
        MPI_Test(&progress->report, &completed, MPI_STATUS_IGNORE);
    return completed;
}

static note sum_subtree(sf_progress *progress) {
    note sum = progress->own;
    for (int child = 0; child < progress->team->child_count; child++) {
        note heard = progress->from_children[child];
        sum.work += heard.work;
        sum.wish = heard.wish > sum.wish ? heard.wish : sum.wish;
        sum.last &= heard.last;
    }
    return sum;
}

static void report_up(sf_progress *progress, note subtree, double now) {
    bool due = subtree.last || subtree.wish > progress->reported.wish ||
               (now >= progress->next_report && subtree.work > progress->reported.work);
    if (progress->reported.last || !due || !may_report(progress))
        return;
    progress->reported = subtree;
    progress->next_report = now + fmax(SHORTEST_REPORT_SECONDS, REPORT_SHARE * (now - progress->shown.start));
    MPI_Isend(&progress->reported, sizeof subtree, MPI_BYTE, progress->team->parent, SF_TAG_NOTE, progress->team->ranks,
              &progress->report);
}

static void order_down(const sf_team *team, order *next, note content) {
    if (next->given)
        return;
    next->given = true;
    next->content = content;
    for (int child = team->child_count; child-- > 0;)
        MPI_Isend(&next->content, sizeof content, MPI_BYTE, team->children[child], SF_TAG_NOTE, team->ranks,
                  &next->requests[child]);
}

static void complete_order(const sf_team *team, order *given) {
    for (int child = 0; given->given && child < team->child_count; child++)
        MPI_Wait(&given->requests[child], MPI_STATUS_IGNORE);
}

static void show(const sf_progress *progress) {
    const sf_team *team = progress->team;
    if (team->rank == 0 && team->caller.progress)
        team->caller.progress(team->caller.context, &progress->shown);
}

static void poll_tree(sf_progress *progress, double now) {
    sf_team *team = progress->team;
    read_notes(progress);
    note heard = sum_subtree(progress);
    if (team->parent != SF_NO_PARENT) {
        report_up(progress, heard, now);
        heard = progress->from_parent;
    } else if (!heard.last) {
        progress->shown.work = heard.work;
        progress->shown.now = now;
        show(progress);
    }
    if (heard.last || heard.wish != SF_HALT_NONE)
        order_down(team, heard.last ? &progress->last : &progress->leave, heard);
    progress->next_poll = now + POLL_SECONDS;
}

sf_status sf_progress_start_all(sf_team *team, const char *task, const char *unit, uint64_t done, uint64_t total,
                                sf_progress **progress, sf_error *error) {
    sf_progress *self = calloc(1, sizeof *self);
    sf_status status = sf_agree_all(team, self ? SF_OK : sf_out_of_memory(error), error);
    if (!self || status != SF_OK) {
        free(self);
        return status;
    }
    double now = sf_team_seconds(team);
    self->team = team;
    self->shown = (sf_progress_report){.task = task, .unit = unit, .earlier = done, .total = total, .start = now};
    self->report = MPI_REQUEST_NULL;
    self->next_poll = now + POLL_SECONDS;
    self->next_report = now + SHORTEST_REPORT_SECONDS;
    *progress = self;
    return SF_OK;
}

bool sf_progress_advance(sf_progress *progress, uint64_t work, sf_halt wish) {
    double now = sf_team_seconds(progress->team);
    progress->own.work += work;
    if (wish > progress->own.wish)
        progress->own.wish = wish;
    if (now >= progress->next_poll)
        poll_tree(progress, now);
    return progress->own.wish != SF_HALT_NONE || progress->leave.given;
}

sf_halt sf_progress_finish_all(sf_progress *progress, sf_halt wish) {
    sf_team *team = progress->team;
    double since = sf_team_seconds(team);
    progress->own.last = true;
    sf_progress_advance(progress, 0, wish);
    for (poll_tree(progress, since); !progress->last.given; poll_tree(progress, sf_team_seconds(team)))
        sf_team_expect(team, MPI_ANY_SOURCE, SF_TAG_NOTE, since);

    complete_order(team, &progress->leave);
    complete_order(team, &progress->last);
    if (team->parent != SF_NO_PARENT)
        MPI_Wait(&progress->report, MPI_STATUS_IGNORE);
    progress->shown.ended = true;
    show(progress);
    sf_halt highest = (sf_halt)progress->last.content.wish;
    free(progress);
    return highest;
}
