#!/usr/bin/env bash
# sbatch [SBATCH OPTION...] experiments.sbatch [--quick] [-o FOLDER] [EXPERIMENT...]
# Runs the experiments at full size on all the job's tasks, and writes a CSV file for each into experiments-JOB/.
# `scripts/reproduce --draw -o FOLDER` draws them afterwards, wherever there is matplotlib.
#
#SBATCH --job-name=sketchfold-experiments
script=$(squeue --noheader --jobs "${SLURM_JOB_ID:?submit this script with sbatch}" --format %o | head -n 1)
# shellcheck source=common.sh
source "$(dirname "$(realpath "${script%%.sbatch*}.sbatch")")/common.sh" || exit

choose_launcher "$ranks"
LAUNCHER=${launcher[*]} SKETCHFOLD=$sketchfold \
    "$scripts/../scripts/reproduce" --full --measure -o "experiments-$SLURM_JOB_ID" "$@"
