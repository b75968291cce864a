#include "job/cli/meter.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* What is printed over a run of that many seconds at a million rows a second, with a hundredth done before. */
static const char *printed(int style, int seconds) {
    static char text[8192];
    int real = dup(STDERR_FILENO), copy = memfd_create("stderr", 0);
    SF_CHECK(real >= 0 && copy >= 0 && dup2(copy, STDERR_FILENO) >= 0);
    sf_meter meter = {.style = style, .columns = 40};
    sf_progress_report report = {"scan", "rows", .earlier = 40000000, .total = 4000000000};
    for (int tick = 1; tick <= 8 * seconds; tick++) {
        report.work += 125000;
        report.now = tick / 8.0;
        report.ended = tick == 8 * seconds;
        sf_meter_show(&meter, &report);
    }
    dup2(real, STDERR_FILENO);
    ssize_t length = pread(copy, text, sizeof text - 1, 0);
    close(real);
    close(copy);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

SF_TEST(short_runs_are_silent) {
    SF_CHECK(*printed(SF_METER_BAR, 1) == '\0');
    SF_CHECK(*printed(SF_METER_LINES, 10) == '\0');
}

SF_TEST(a_log_gets_a_few_plain_lines) {
    SF_CHECK(strcmp(printed(SF_METER_LINES, 11), "sketchfold: scan: 1% of 4G rows, 1M/s, 1:05:50 left\n") == 0);
    int lines = 0;
    for (const char *at = printed(SF_METER_LINES, 3600); *at; at++)
        lines += *at == '\n';
    SF_CHECK_THAT(lines >= 12 && lines <= 24, "%d lines in an hour", lines);
}

SF_TEST(a_bar_fits_its_terminal_and_is_erased) {
    const char *text = printed(SF_METER_BAR, 2), *erase = "\r\033[K\r\033[A\n";
    SF_CHECK(strncmp(text, "\rscan [ ", 8) == 0 && strcspn(text + 1, "\033") == 39);
    SF_CHECK(strcmp(text + strlen(text) - strlen(erase), erase) == 0);
}
