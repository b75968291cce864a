#!/usr/bin/env bash
# sbatch --array=PART,... array-scan.sbatch FOLDER
# Scans parts of the work that submit-array laid out in FOLDER. A part gets its name only once its scan has succeeded.
#
#SBATCH --job-name=sketchfold-part
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm runs a copy of this script, and knows the original's path from where it was submitted.
script=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | sed -n '/^ *Command=/{s///p;q}')
script=$(cd "$SLURM_SUBMIT_DIR" && realpath -- "${script%%.sbatch*}.sbatch") || exit
# shellcheck source=sketchfold-common.sh
source "${script%/*}/sketchfold-common.sh" || exit

folder=${1:?name the folder that submit-array made}
part=$folder/${SLURM_ARRAY_TASK_ID:?submit this script with --array}
mapfile -d '' options <"$folder/options"
scan_to_the_end "$part.checkpoint" --files-from "$part.list" "${options[@]}" -o "$part.unfinished"
mv -- "$part.unfinished" "$part.sk"
