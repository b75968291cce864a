#!/usr/bin/env bash
# sbatch [SBATCH OPTION...] scan.sbatch INPUT... [SCAN OPTION...]
# One scan on all the job's tasks. Before the time limit it saves a checkpoint and requeues itself.
#
#SBATCH --job-name=sketchfold-scan
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm runs a copy of this script, and knows the original's path from where it was submitted.
script=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | sed -n '/^ *Command=/{s///p;q}')
script=$(cd "$SLURM_SUBMIT_DIR" && realpath -- "${script%%.sbatch*}.sbatch") || exit
# shellcheck source=sketchfold-common.sh
source "${script%/*}/sketchfold-common.sh" || exit

checkpoint=sketchfold-$SLURM_JOB_ID.checkpoint
previous=''
for word; do
    [[ $previous != --checkpoint ]] || checkpoint=$word
    [[ $word != --checkpoint=* ]] || checkpoint=${word#*=}
    previous=$word
done
scan_to_the_end "$checkpoint" "$@"
