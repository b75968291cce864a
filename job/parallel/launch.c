/* How the program was started: alone, as a rank, or as one of several copies that MPI cannot join. */
#include "job/parallel/tree.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>

typedef struct {
    long copies;     /* how many the launcher started, or 0 if it does not say */
    long place;      /* which of them this is */
    bool speaks_mpi; /* whether MPI_Init can learn from it who the others are */
} launch;

static long number_in(const char *variable) {
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : 0;
}

/* mpirun comes before Slurm: inside an allocation its ranks inherit the variables of the step that runs its daemons. */
static launch find_launch(void) {
    if (number_in("SKETCHFOLD_ALONE"))
        return (launch){.copies = 1};
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return (launch){number_in("OMPI_COMM_WORLD_SIZE"), number_in("OMPI_COMM_WORLD_RANK"), true};
    if (getenv("PMI_RANK"))
        return (launch){number_in("PMI_SIZE"), number_in("PMI_RANK"), true};
    if (getenv("PMI_PORT")) { /* mpiexec -pmi-port tells only of this host */
        const long place = number_in("PMI_ID"), least = sf_max(number_in("MPI_LOCALNRANKS"), place + 1);
        return (launch){least > 1 ? least : 0, place, true};
    }
    if (getenv("SLURM_PTY_PORT")) /* the shell of `srun --pty` is one copy, whatever the size of its step */
        return (launch){.copies = 1};
    if (getenv("PMIX_RANK"))
        return (launch){number_in("SLURM_STEP_NUM_TASKS"), number_in("PMIX_RANK"), true};
    if (getenv("SLURM_STEP_NUM_TASKS"))
        return (launch){number_in("SLURM_STEP_NUM_TASKS"), number_in("SLURM_PROCID"), false};
    return (launch){.copies = 1};
}

/* The copies cannot agree on who speaks, so all but the first leave the message empty. */
static sf_status refuse(launch found, sf_error *error) {
    if (found.place != 0)
        return sf_misuse(error, "%s", "");
    return sf_misuse(
        error,
        "%ld copies were started that MPI cannot join, and each would do the whole job: use "
        "'srun --mpi=pmix' (for MPICH, pmi2) or the mpirun of the MPI that sketchfold was built with, or set "
        "SKETCHFOLD_ALONE=1 if each copy has work of its own",
        found.copies);
}

sf_status sf_team_start(int *argc, char ***argv, sf_team **team, sf_error *error) {
    static sf_team only; /* MPI starts once in a process */
    launch found = find_launch();
    *team = &only;
    sf_team_alone(&only);
    if (found.copies == 1)
        return SF_OK;
    if (!found.speaks_mpi)
        return refuse(found, error);
    MPI_Init(argc, argv);
    sf_team_join_all(&only, MPI_COMM_WORLD);
    only.waits_in_mpi = number_in("SKETCHFOLD_SPIN");
    if (only.size > 1 || found.copies == 0)
        return SF_OK;
    sf_team_finish(&only);
    return refuse(found, error);
}

void sf_team_finish(sf_team *team) {
    if (team->ranks == MPI_COMM_NULL)
        return;
    sf_team_leave_all(team);
    MPI_Finalize();
}

sf_status sf_team_create_all(const int *ranks, sf_team **team, sf_error *error) {
    if (!(*team = malloc(sizeof **team)))
        return sf_out_of_memory(error);
    int started = false;
    sf_team_alone(*team);
    if (ranks && (MPI_Initialized(&started), started))
        sf_team_join_all(*team, MPI_Comm_f2c(*ranks));
    if (!ranks || started)
        return SF_OK;
    free(*team);
    return sf_misuse(error, "the communicator is of another MPI library than sketchfold's, which is %s",
                     sf_mpi_version());
}

void sf_team_destroy_all(sf_team *team) {
    if (team->ranks != MPI_COMM_NULL)
        sf_team_leave_all(team);
    free(team);
}

const char *sf_mpi_version(void) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    return version;
}
