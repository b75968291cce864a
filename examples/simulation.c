/* Sketches an array that each rank has in memory, merges the sketches, and saves them for `sketchfold show`.
 *
 *   mpicc simulation.c $(pkg-config --cflags --libs sketchfold-mpi) -o simulation
 *   mpirun -n 4 ./simulation energy.sk
 *   sketchfold show energy.sk --quantiles 0.5,0.999
 */
#include <sketchfold.h>
#include <sketchfold/mpi.h>

#include <stdio.h>

enum { PARTICLES = 1000000 };

static sf_error error = {.message = "out of memory"};

static void check(bool succeeded) {
    if (succeeded)
        return;
    fprintf(stderr, "simulation: %s\n", error.message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    /* A stand-in for real physics: over all ranks, the energies are spread evenly from 0 to 1. */
    static double energies[PARTICLES];
    for (int i = 0; i < PARTICLES; i++)
        energies[i] = (rank + (double)i / PARTICLES) / ranks;

    sf_summary *summary = sf_summary_create(SF_FLOAT64, NULL);
    sf_array array = {.type = SF_FLOAT64, .count = PARTICLES, .values = energies, .origin = (uint64_t)rank};
    check(summary != NULL);
    check(sf_summary_add_sketch(summary, "hll", &error) == SF_OK);
    check(sf_summary_add_sketch(summary, "tails", &error) == SF_OK);
    check(sf_summary_update(summary, &array, &error) == SF_OK);
    check(sf_summary_reduce(summary, MPI_COMM_WORLD, &error) == SF_OK);

    if (rank == 0) {
        const double half = 0.5;
        sf_quantile median;
        check(sf_summary_quantiles(summary, &half, 1, 0.95, &median, &error) == SF_OK);
        check(sf_summary_save(summary, "energy", argc > 1 ? argv[1] : "energy.sk", &error) == SF_OK);
        printf("median %g, between %g and %g\n", median.value.float64, median.lower.float64, median.upper.float64);
    }
    sf_summary_destroy(summary);
    MPI_Finalize();
    return 0;
}
