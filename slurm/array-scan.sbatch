#!/usr/bin/env bash
# sbatch --array=PART,... array-scan.sbatch FOLDER
# Scans parts of the work that submit-array laid out in FOLDER. A part gets its name only once its scan has succeeded.
#
#SBATCH --job-name=sketchfold-part
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
script=$(squeue --noheader --jobs "${SLURM_JOB_ID:?submit this script with sbatch}" --format %o | head -n 1)
# shellcheck source=common.sh
source "$(dirname "$(realpath "${script%%.sbatch*}.sbatch")")/common.sh" || exit

folder=${1:?name the folder that submit-array made}
part=$folder/${SLURM_ARRAY_TASK_ID:?submit this script with --array}
mapfile -d '' options <"$folder/options"
scan_to_the_end "$part.checkpoint" --files-from "$part.list" "${options[@]}" -o "$part.unfinished"
mv -- "$part.unfinished" "$part.sk"
