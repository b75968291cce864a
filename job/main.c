#include "io/write/text.h"
#include "job/cli/commands.h"

#include <stdlib.h>

static const sf_command commands[] = {
    {"scan", "Sketch columns: distinct counts, top values, quantiles", sf_command_scan},
    {"ls", "List the columns of a file", sf_command_ls},
    {"show", "Ask a saved sketch new questions", sf_command_show},
    {"merge", "Combine saved sketches", sf_command_merge},
    {"set", "Count unions, intersections and differences of saved sketches", sf_command_set},
    {"filter", "Build and probe IN filters", sf_command_filter},
    {"generate", "Write seeded test data", sf_command_generate},
    {"experiment", "Measure accuracy against size", sf_command_experiment},
    {"export", "Write a sketch for Apache DataSketches", sf_command_export},
    {"import", "Read a sketch from Apache DataSketches", sf_command_import},
};

static const char about[] = "Answers with honest bounds from HDF5, .npy and raw data, alone or under MPI.\v"
                            "Examples:\n"
                            "  sketchfold ls data.h5\n"
                            "  mpirun -n 4 sketchfold scan data.h5 -c /events:id --distinct --top 10\n"
                            "  sketchfold scan 'runs/*.h5' -c /energy --quantiles 0.5,0.999 -o runs.sk";

static sf_status choose_isa(sf_isa *isa, sf_error *error) {
    const char *wanted = getenv("SKETCHFOLD_ISA"), *names[SF_ISA_COUNT + 1] = {0};
    *isa = sf_isa_best();
    if (!wanted || !*wanted)
        return SF_OK;
    for (sf_isa usable = 0; usable <= *isa; usable++)
        names[usable] = sf_isa_name(usable);
    int choice;
    SF_TRY(sf_parse_choice("on this processor, SKETCHFOLD_ISA", wanted, names, &choice, error));
    *isa = (sf_isa)choice;
    return SF_OK;
}

static sf_status run(sf_call *call, sf_error *error) {
    SF_TRY(sf_agree_all(call->team, choose_isa(&call->isa, error), error));
    sf_status status = SF_OK;
    if (call->argc < 2 || strcmp(call->argv[1], "--version") != 0)
        status = sf_call_dispatch(call, about, commands, SF_COUNT_OF(commands), error);
    else if (sf_call_leads(call))
        printf("sketchfold %s (%s)\n", SF_VERSION, sf_isa_name(call->isa));
    if (status == SF_HELPED)
        status = SF_OK;
    if (status == SF_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = sf_fail(error, "cannot write the result: %s", strerror(errno));
    return sf_agree_all(call->team, status, error);
}

/* A message may quote names from files, whose control characters must not reach the terminal. */
static void report(const sf_error *error) {
    sf_buffer line = {0};
    sf_put_visible(&line, sf_text_of(error->message), SIZE_MAX);
    sf_put_u8(&line, 0);
    if (*error->message)
        fprintf(stderr, "sketchfold: %s\n", line.failed ? "out of memory" : (const char *)line.bytes);
    sf_buffer_free(&line);
}

int main(int argc, char **argv) {
    sf_error error;
    sf_team *team;
    sf_status status = sf_team_start(&argc, &argv, &team, &error);
    if (status != SF_OK) {
        report(&error);
        return (int)status;
    }
    argv[0] = "sketchfold";
    sf_call call = {.team = team, .argc = argc, .argv = argv};
    status = run(&call, &error);
    if (status != SF_OK && sf_call_leads(&call))
        report(&error);
    sf_team_finish(team);
    return (int)status;
}
