#!/usr/bin/env bash
# sbatch [SBATCH OPTION...] scaling.sbatch [SCAN OPTION...]
# Times a scan on 1, 2, 4, ... of the job's tasks, and writes scaling-JOB.csv. Each task first makes a file of
# SKETCHFOLD_ROWS rows (20M), which is removed at the end. Strong scaling reads all files; weak scaling one a rank.
#
#SBATCH --job-name=sketchfold-scaling

# Slurm runs a copy of this script, and knows the original's path from where it was submitted.
script=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | sed -n '/^ *Command=/{s///p;q}')
script=$(cd "$SLURM_SUBMIT_DIR" && realpath -- "${script%%.sbatch*}.sbatch") || exit
# shellcheck source=sketchfold-common.sh
source "${script%/*}/sketchfold-common.sh" || exit

table=scaling-$SLURM_JOB_ID.csv
keys=(ranks hosts bytes_read bytes_sent merge_rounds peak_memory plan scan mean_scan merge total)
data=$(mktemp -d "$PWD/scaling-$SLURM_JOB_ID.data-XXXX")
trap 'rm -rf -- "$data"' EXIT

# measure NAME RANKS FILES [SCAN OPTION...]: one row of the table, from the second of two runs.
measure() {
    local row=$1 job key file
    choose_launcher "$2"
    for ((file = 0; file < $3; file++)); do echo "$data/$file.h5"; done >"$data/list"
    shift 3
    for _ in 1 2; do job=$("${launcher[@]}" "${sketchfold[@]}" scan --files-from "$data/list" "$@" --format json); done
    for key in "${keys[@]}"; do
        [[ ${job##*\"job\":} =~ \"$key\":\ *([-+.e0-9]+) ]] || die "the scan did not report $key"
        row+=,${BASH_REMATCH[1]}
    done
    echo "$row"
}

choose_launcher "$ranks"
# shellcheck disable=SC2016 # each task expands these itself
SLURM_WAIT=0 "${launcher[@]}" bash -c 'rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}
    SKETCHFOLD_ALONE=1 exec "$@" --seed "$rank" -o "$0/$rank.h5"' \
    "$data" "${sketchfold[@]}" generate zipf --keys 1G --rows "${SKETCHFOLD_ROWS:-20M}" >/dev/null

(IFS=, && echo "scaling,${keys[*]}") | tee "$table"
for ((step = 1; step < 2 * ranks; step *= 2)); do
    count=$((step < ranks ? step : ranks))
    measure strong "$count" "$ranks" "$@" | tee -a "$table"
    measure weak "$count" "$count" "$@" | tee -a "$table"
done
