#!/usr/bin/env bash
# sbatch array-merge.sbatch FOLDER
# Merges the parts in a FOLDER that submit-array made and prints the answers, or fails if any part is missing.
#
#SBATCH --job-name=sketchfold-merge

# Slurm runs a copy of this script, and knows the original's path from where it was submitted.
script=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | sed -n '/^ *Command=/{s///p;q}')
script=$(cd "$SLURM_SUBMIT_DIR" && realpath -- "${script%%.sbatch*}.sbatch") || exit
# shellcheck source=sketchfold-common.sh
source "${script%/*}/sketchfold-common.sh" || exit

folder=${1:?name the folder that submit-array made}
output=$(<"$folder/output") count=$(<"$folder/count")
parts=() missing=''
for ((part = 0; part < count; part++)); do
    parts+=("$folder/$part.sk")
    [[ -f $folder/$part.sk ]] || missing+=${missing:+,}$part
done
if [[ $missing ]]; then
    say "$output was not written, because these parts failed: $missing. Their logs are in $folder."
    say "mend the cause, then submit these in turn from $PWD, with your own sbatch options:"
    printf '  sbatch --array=%s %q %q\n' "$missing" "$scripts/array-scan.sbatch" "$folder" >&2
    printf '  sbatch %q %q\n' "$scripts/array-merge.sbatch" "$folder" >&2
    exit 1
fi
# submit-array has checked that no file is named twice, and copies are different files here as they are in one scan.
"${sketchfold[@]}" merge "${parts[@]}" --independent --output="$output" >"$folder/merge.log"

mapfile -d '' questions <"$folder/questions"
"${sketchfold[@]}" show "${questions[@]}" -- "$output"
