#!/usr/bin/env bash
# sbatch [SBATCH OPTION...] experiments.sbatch [--quick] [-o FOLDER] [EXPERIMENT...]
# Runs the experiments at full size on all the job's tasks, and writes a CSV file for each into experiments-JOB/.
# `scripts/reproduce --draw -o FOLDER` draws them afterwards, wherever there is matplotlib.
#
#SBATCH --job-name=sketchfold-experiments

# Slurm runs a copy of this script, and knows the original's path from where it was submitted.
script=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | sed -n '/^ *Command=/{s///p;q}')
script=$(cd "$SLURM_SUBMIT_DIR" && realpath -- "${script%%.sbatch*}.sbatch") || exit
# shellcheck source=sketchfold-common.sh
source "${script%/*}/sketchfold-common.sh" || exit

choose_launcher "$ranks"
LAUNCHER=${launcher[*]} SKETCHFOLD=${sketchfold[*]} \
    "$scripts/../scripts/reproduce" --full --measure -o "experiments-$SLURM_JOB_ID" "$@"
