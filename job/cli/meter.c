#include "job/cli/meter.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define QUIET_SECONDS 1.0
#define BAR_SECONDS 0.25
#define SHORTEST_LINE_SECONDS 10.0
#define LONGEST_LINE_SECONDS 300.0
#define BAR_CELLS 20

/* Erases the rest of the line and returns to its start. Launchers hold output back until a newline, so this goes up
 * a line in order to send one. */
#define END_OF_BAR "\033[K\r\033[A\n"

/* 0 unless it is a terminal. */
static int columns_of(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

static bool is_kind(const char *path, mode_t kind) {
    struct stat found;
    return stat(path, &found) == 0 && (found.st_mode & S_IFMT) == kind;
}

/* mpirun reads a rank's standard error through a pipe and copies it to its own, so that is the one to look at. */
static int terminal_columns(void) {
    if (!getenv("OMPI_COMM_WORLD_SIZE") || !is_kind("/proc/self/fd/2", S_IFIFO))
        return columns_of(STDERR_FILENO);
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/2", (long)getppid());
    int descriptor = is_kind(path, S_IFCHR) ? open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return 0;
    int columns = columns_of(descriptor);
    close(descriptor);
    return columns;
}

static bool variable_is(const char *variable, const char *value) {
    const char *found = getenv(variable);
    return found && strcmp(found, value) == 0;
}

static void choose_style(sf_meter *meter) {
    int columns = variable_is("TERM", "dumb") ? 0 : terminal_columns();
    meter->columns = columns ? columns : 80;
    if (variable_is("SKETCHFOLD_PROGRESS", "none"))
        meter->style = SF_METER_NONE;
    else if (variable_is("SKETCHFOLD_PROGRESS", "bar") || (columns && !variable_is("SKETCHFOLD_PROGRESS", "lines")))
        meter->style = SF_METER_BAR;
    else
        meter->style = SF_METER_LINES;
}

typedef struct {
    char text[32];
} phrase;

static phrase amount(double count) {
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P", "E"};
    int step = 0;
    for (; count >= 999.5 && step < 6; step++)
        count /= 1000;
    phrase said;
    snprintf(said.text, sizeof said.text, "%.3g%s", count, suffixes[step]);
    return said;
}

static phrase time_left(double seconds) {
    phrase said = {""};
    if (seconds < 1e7) {
        int whole = (int)ceil(seconds);
        snprintf(said.text, sizeof said.text, ", %d:%02d:%02d left", whole / 3600, whole / 60 % 60, whole % 60);
    }
    return said;
}

static void print(const sf_meter *meter, const sf_progress_report *report) {
    double total = (double)report->total, done = fmin((double)report->earlier + (double)report->work, total);
    double share = total > 0 ? done / total : 1, rate = (double)report->work / (report->now - report->start);
    char facts[160], cells[BAR_CELLS + 1] = "", line[256];
    snprintf(facts, sizeof facts, "%d%% of %s %s, %s/s%s", (int)(100 * share), amount(total).text, report->unit,
             amount(rate).text, time_left(rate > 0 ? (total - done) / rate : INFINITY).text);
    if (meter->style == SF_METER_LINES) {
        fprintf(stderr, "sketchfold: %s: %s\n", report->task, facts);
        return;
    }
    memset(cells, '#', (size_t)(share * BAR_CELLS));
    snprintf(line, sizeof line, "%s [%-*s] %s", report->task, BAR_CELLS, cells, facts);
    fprintf(stderr, "\r%.*s" END_OF_BAR, meter->columns - 1, line);
}

void sf_meter_show(void *context, const sf_progress_report *report) {
    sf_meter *meter = context;
    const double now = report->now;
    if (report->ended && meter->last_bar > report->start)
        fputs("\r" END_OF_BAR, stderr);
    if (report->ended || now < QUIET_SECONDS || now - report->start < BAR_SECONDS)
        return;
    if (meter->style == SF_METER_UNDECIDED)
        choose_style(meter);
    double line_seconds = fmin(fmax(meter->last_line / 2, SHORTEST_LINE_SECONDS), LONGEST_LINE_SECONDS);
    if (meter->style == SF_METER_BAR && now - meter->last_bar >= BAR_SECONDS)
        meter->last_bar = now;
    else if (meter->style == SF_METER_LINES && now - meter->last_line >= line_seconds)
        meter->last_line = now;
    else
        return;
    print(meter, report);
}
