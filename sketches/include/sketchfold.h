/* The whole library, but for its one call that needs MPI, which is in sketchfold/mpi.h. */
#ifndef SKETCHFOLD_H
#define SKETCHFOLD_H

#include "sketchfold/bytes.h"
#include "sketchfold/core.h"
#include "sketchfold/distinct.h"
#include "sketchfold/file.h"
#include "sketchfold/filter.h"
#include "sketchfold/frequency.h"
#include "sketchfold/quantile.h"
#include "sketchfold/stats.h"

#endif
