#include "job/cli/crash.h"

#include "io/reading.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
static struct sigaction earlier[SF_COUNT_OF(crashes)];

static char *put_visible(char *at, const char *text) {
    for (size_t i = 0; text[i] && i < PATH_MAX; i++)
        *at++ = (char)((unsigned char)text[i] < ' ' ? '?' : text[i]);
    return at;
}

static void on_crash(int number) {
    const char *path = sf_reading_path();
    if (!path) {
        for (size_t i = 0; i < SF_COUNT_OF(crashes); i++)
            sigaction(crashes[i], &earlier[i], NULL);
        raise(number);
        return;
    }
    static char line[PATH_MAX + 256];
    char *end = put_visible(put_visible(line, "sketchfold: "), path);
    end = put_visible(end, ": reading it ended in a crash, as it does with the HDF5 library on some damaged files; "
                           "check the file, or leave it out");
    *end++ = '\n';
    const ssize_t written = write(STDERR_FILENO, line, (size_t)(end - line));
    (void)written;
    _exit(1);
}

void sf_name_input_on_crash(void) {
    static char stack[64 << 10]; // A file can also make the library recurse without end.
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < SF_COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK}, &earlier[i]);
}
