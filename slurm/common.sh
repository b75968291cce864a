# shellcheck shell=bash
# What the scripts in this folder share. It sets `scripts` to the folder and `sketchfold` to the program.
#
# Slurm runs a copy of a batch script, so each one asks squeue where the original lies in order to find this file.
set -euo pipefail

say() { echo "sketchfold: $*" >&2; }
die() { say "$@" && exit 2; }

# The program that belongs with these scripts, in a checkout or installed, comes before any other on PATH.
find_program() {
    local candidate
    if [[ ${SKETCHFOLD:-} ]]; then
        type -P "$SKETCHFOLD" || die "SKETCHFOLD is $SKETCHFOLD, which is not a program"
        return
    fi
    for candidate in "$scripts/../build/sketchfold" "$scripts/../../../bin/sketchfold" sketchfold; do
        type -P "$candidate" && return
    done
    die "cannot find the program: build it, put it on PATH, or set SKETCHFOLD to its path"
}

scripts=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
sketchfold=$(find_program)
nodes=${SLURM_JOB_NUM_NODES:-1}
ranks=${SLURM_NTASKS:-$((nodes * ${SLURM_NTASKS_PER_NODE:-1}))}

# choose_launcher RANKS: sets the array `launcher`, which fills as few of the job's nodes as it needs.
choose_launcher() {
    local kind=${SKETCHFOLD_LAUNCHER:-mpirun}
    [[ ${SKETCHFOLD_LAUNCHER:-} || $(srun --mpi=list 2>&1) != *pmix* ]] || kind=srun
    case $kind in
    srun)
        # Ranks exit together unless one is killed, and then srun must end the rest. Its --kill-on-bad-exit would also
        # strike on status 75, which can leave a step behind that blocks the requeued job.
        export SLURM_WAIT=${SLURM_WAIT:-30}
        launcher=(srun --mpi=pmix --ntasks="$1" --nodes=$((($1 * nodes + ranks - 1) / ranks)))
        [[ -z ${SLURM_CPUS_PER_TASK:-} ]] || launcher+=(--cpus-per-task="$SLURM_CPUS_PER_TASK")
        ;;
    mpirun)
        type -P mpirun >/dev/null || die "srun has no PMIx here and mpirun is not on PATH: load your MPI module"
        launcher=(mpirun -n "$1")
        ;;
    *) die "SKETCHFOLD_LAUNCHER is srun or mpirun, not $kind" ;;
    esac
}

# Runs a command to its end and passes USR1 on to it. Sets `status`, and `signal` to the last one that came.
run_with_signals() {
    local child='' interrupted=yes
    signal=''
    trap 'interrupted=yes; [[ $signal ]] || signal=USR1; kill -USR1 $child 2>/dev/null || true' USR1
    trap 'interrupted=yes signal=TERM' TERM # Slurm sends this one to the ranks itself
    "$@" &
    child=$!
    while [[ $interrupted ]]; do
        interrupted='' status=0
        wait "$child" || status=$?
    done
}

# scan_to_the_end CHECKPOINT ARGUMENT...: a scan that requeues the job when Slurm warns of the time limit.
scan_to_the_end() {
    local checkpoint=$1 most=${SKETCHFOLD_MOST_REQUEUES:-100}
    shift
    choose_launcher "$ranks"
    run_with_signals "${launcher[@]}" "$sketchfold" scan --checkpoint "$checkpoint" "$@"
    # srun can return 0 when it could not start its tasks. A scan that has run leaves its folder without a checkpoint.
    if ((status == 0)) && [[ -d $checkpoint && ! -e $checkpoint/checkpoint ]]; then
        rmdir -- "$checkpoint" 2>/dev/null || true
        return
    fi
    # Not only on status 75: a warning that comes while the ranks are starting kills them.
    if [[ $signal == USR1 ]]; then
        if ((${SLURM_RESTART_COUNT:-0} >= most)); then
            say "requeued $most times already: ask for more time, or raise SKETCHFOLD_MOST_REQUEUES"
        else
            say "the time limit is near: requeuing job $SLURM_JOB_ID"
            scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" && exit 75
        fi
    fi
    rmdir -- "$checkpoint" 2>/dev/null || true
    [[ ! -e $checkpoint/checkpoint ]] ||
        say "the work so far is kept: the same scan with --checkpoint $checkpoint resumes it"
    exit $((status ? status : 1))
}
