#include "job/cli/program.h"

#include "io/write/text.h"
#include "job/cli/commands.h"
#include "job/cli/crash.h"
#include "job/cli/meter.h"

static const sf_command commands[] = {
    {"scan", "Sketch columns: distinct counts, top values, quantiles", sf_command_scan},
    {"ls", "List the columns of a file", sf_command_ls},
    {"show", "Ask a saved sketch new questions", sf_command_show},
    {"compare", "Say how saved sketches, or their groups, differ", sf_command_compare},
    {"merge", "Combine saved sketches", sf_command_merge},
    {"set", "Count unions, intersections and differences of saved sketches", sf_command_set},
    {"filter", "Build and probe IN filters", sf_command_filter},
    {"generate", "Write seeded test data", sf_command_generate},
    {"experiment", "Measure accuracy against size", sf_command_experiment},
    {"export", "Write a sketch for Apache DataSketches", sf_command_export},
    {"import", "Read a sketch from Apache DataSketches", sf_command_import},
};

static const char about[] = "Answers with honest bounds from HDF5, netCDF, Zarr and .npy, alone or over MPI.\v"
                            "Examples:\n"
                            "  sketchfold ls data.h5\n"
                            "  mpirun -n 4 sketchfold scan data.h5 -c /events:id --distinct --top 10\n"
                            "  sketchfold scan 'runs/*.h5' -c /energy --quantiles 0.5,0.999 -o runs.sk";

sf_status sf_program_run_all(sf_call *call, sf_error *error) {
    SF_TRY(sf_agree_all(call->team, sf_choose_isa(&call->isa, error), error));
    sf_status status = SF_OK;
    if (call->argc < 2 || strcmp(call->argv[1], "--version") != 0)
        status = sf_call_dispatch(call, about, commands, SF_COUNT_OF(commands), error);
    else if (sf_call_leads(call))
        fprintf(call->out, "sketchfold %s (%s)\n%s\n", SF_VERSION, sf_isa_name(call->isa), sf_mpi_version());
    if (status == SF_HELPED)
        status = SF_OK;
    if (status == SF_OK && (fflush(call->out) != 0 || ferror(call->out)))
        status = sf_fail(error, "cannot write the result: %s", strerror(errno));
    return sf_agree_all(call->team, status, error);
}

/* A message may quote names from files, whose control characters must not reach the terminal. */
static void say(void *context, const char *message) {
    (void)context;
    sf_buffer line = {0};
    sf_put_visible(&line, sf_text_of(message), SIZE_MAX);
    sf_put_u8(&line, 0);
    if (*message)
        fprintf(stderr, "sketchfold: %s\n", line.failed ? "out of memory" : (const char *)line.bytes);
    sf_buffer_free(&line);
}

static volatile sig_atomic_t signalled;

static void note_signal(int number) {
    (void)number;
    signalled = 1;
}

void sf_program_catch_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

int sf_program_main(int argc, char **argv) {
    sf_error error;
    sf_team *team;
    sf_status status = sf_team_start(&argc, &argv, &team, &error);
    if (status != SF_OK) {
        say(NULL, error.message);
        return (int)status;
    }
    sf_meter meter = {0};
    sf_team_set_caller(team, (sf_caller){sf_meter_show, say, &meter, &signalled});
    sf_name_input_on_crash();
    argv[0] = "sketchfold";
    sf_call call = {.team = team, .out = stdout, .argc = argc, .argv = argv};
    status = sf_program_run_all(&call, &error);
    if (status != SF_OK && sf_call_leads(&call))
        say(NULL, error.message);
    sf_team_finish(team);
    return (int)status;
}
