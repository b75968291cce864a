#!/usr/bin/env bash
# sbatch array-merge.sbatch FOLDER
# Merges the parts in a FOLDER that submit-array made and prints the answers, or fails if any part is missing.
#
#SBATCH --job-name=sketchfold-merge
script=$(squeue --noheader --jobs "${SLURM_JOB_ID:?submit this script with sbatch}" --format %o | head -n 1)
# shellcheck source=common.sh
source "$(dirname "$(realpath "${script%%.sbatch*}.sbatch")")/common.sh" || exit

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
"$sketchfold" merge "${parts[@]}" -o "$output" >"$folder/merge.log"

# Of the scan's options, those that `show` lists in its help are the questions.
mapfile -d '' options <"$folder/options"
help=$("$sketchfold" show --help) questions=()
for ((at = 0; at < ${#options[@]}; at++)); do
    word=${options[at]}
    [[ $word == --* && $help =~ $'\n'\ {2}(-.,|\ {3})\ "${word%%=*}"([=\ ]) ]] || continue
    questions+=("$word")
    [[ $word == *=* || ${BASH_REMATCH[2]} != = ]] || questions+=("${options[++at]}")
done
"$sketchfold" show "$output" "${questions[@]}"
