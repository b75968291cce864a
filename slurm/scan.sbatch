#!/usr/bin/env bash
# sbatch [SBATCH OPTION...] scan.sbatch INPUT... [SCAN OPTION...]
# One scan on all the job's tasks. Before the time limit it saves a checkpoint and requeues itself.
#
#SBATCH --job-name=sketchfold-scan
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
script=$(squeue --noheader --jobs "${SLURM_JOB_ID:?submit this script with sbatch}" --format %o | head -n 1)
# shellcheck source=common.sh
source "$(dirname "$(realpath "${script%%.sbatch*}.sbatch")")/common.sh" || exit

checkpoint=sketchfold-$SLURM_JOB_ID.checkpoint
previous=''
for word; do
    [[ $previous != --checkpoint ]] || checkpoint=$word
    [[ $word != --checkpoint=* ]] || checkpoint=${word#*=}
    previous=$word
done
scan_to_the_end "$checkpoint" "$@"
