# shellcheck shell=bash
# What the scripts in this folder share. It sets `scripts` to the folder and the array `sketchfold` to the program.
set -euo pipefail

say() { echo "sketchfold: $*" >&2; }
die() { say "$@" && exit 2; }

# The program that belongs with these scripts, in a checkout or installed, comes before any other on PATH.
find_program() {
    local candidate
    if [[ ${SKETCHFOLD:-} ]]; then
        sketchfold=("$SKETCHFOLD")
        [[ -e $SKETCHFOLD ]] || read -ra sketchfold <<<"$SKETCHFOLD" # such as python -m sketchfold
        sketchfold[0]=$(type -P "${sketchfold[0]}") || die "SKETCHFOLD is $SKETCHFOLD, which is not a program"
        return
    fi
    for candidate in "$scripts/../build/sketchfold" "$scripts/../../../bin/sketchfold" sketchfold; do
        sketchfold[0]=$(type -P "$candidate") && return
    done
    die "cannot find the program: build it, put it on PATH, or set SKETCHFOLD to its path"
}

scripts=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
sketchfold=()
find_program
# sbatch's --export has chosen this script's environment, and would otherwise strip the tasks' once more.
export SLURM_EXPORT_ENV=ALL PATH
nodes=${SLURM_JOB_NUM_NODES:-1}
ranks=${SLURM_NTASKS:-$((nodes * ${SLURM_NTASKS_PER_NODE:-1}))}

# How srun must talk to the program's MPI library. Another way aborts in MPI_Init.
srun_protocol() {
    case $(SKETCHFOLD_ALONE=1 "${sketchfold[@]}" --version) in
    *$'\nOpen MPI'*) echo pmix ;;
    *$'\nMPICH'*) echo pmi2 ;;
    esac
}

# choose_launcher RANKS: sets the array `launcher`, which fills as few of the job's nodes as it needs.
choose_launcher() {
    local kind=${SKETCHFOLD_LAUNCHER:-mpirun} protocol=${SLURM_MPI_TYPE:-$(srun_protocol)}
    [[ ${SKETCHFOLD_LAUNCHER:-} || -z $protocol || $(srun --mpi=list 2>&1) != *"$protocol"* ]] || kind=srun
    case $kind in
    srun)
        # Ranks exit together unless one is killed, and then srun must end the rest. Its --kill-on-bad-exit would also
        # strike on status 75, which can leave a step behind that blocks the requeued job.
        export SLURM_WAIT=${SLURM_WAIT:-30}
        launcher=(srun ${protocol:+"--mpi=$protocol"} --ntasks="$1" --nodes=$((($1 * nodes + ranks - 1) / ranks)))
        [[ -z ${SLURM_CPUS_PER_TASK:-} ]] || launcher+=(--cpus-per-task="$SLURM_CPUS_PER_TASK")
        ;;
    mpirun)
        type -P mpirun >/dev/null || die "srun cannot start this MPI's processes and mpirun is not on PATH: load your MPI module"
        launcher=(mpirun -n "$1")
        ;;
    *) die "SKETCHFOLD_LAUNCHER is srun or mpirun, not $kind" ;;
    esac
}

# Sends this script USR1 two minutes before the job's time limit, or with a quarter of a shorter limit left. sbatch's
# --signal takes only a fixed time, which for a short job has passed when it starts.
warn_of_time_limit() {
    local times='StartTime=([0-9]+) EndTime=([0-9]+)' job margin left
    while job=$(SLURM_TIME_FORMAT=%s scontrol show job "$SLURM_JOB_ID" | grep -A 20 "^JobId=$SLURM_JOB_ID ") || true; do
        left=60 # a busy controller may not answer
        [[ $job != *TimeLimit=UNLIMITED* ]] || return 0
        if [[ $job =~ $times ]]; then
            margin=$(((BASH_REMATCH[2] - BASH_REMATCH[1]) / 4))
            left=$((BASH_REMATCH[2] - (margin < 120 ? margin : 120) - $(date +%s)))
            ((left > 0)) || break
        fi
        # The limit may be moved meanwhile.
        sleep $((left < 600 ? left : 600))
    done
    kill -USR1 $$
}

# Runs a command to its end and passes USR1 on to it. Sets `status`, and `signal` to the last one that came.
run_with_signals() {
    local child='' timer interrupted=yes
    signal=''
    trap 'interrupted=yes; [[ $signal ]] || signal=USR1; kill -USR1 $child 2>/dev/null || true' USR1
    trap 'interrupted=yes signal=TERM' TERM # Slurm sends this one to the ranks itself
    "$@" &
    child=$!
    warn_of_time_limit &>/dev/null &
    timer=$!
    while [[ $interrupted ]]; do
        interrupted='' status=0
        wait "$child" || status=$?
    done
    kill "$timer" 2>/dev/null || true
}

# scan_to_the_end CHECKPOINT ARGUMENT...: a scan that requeues the job before its time limit.
scan_to_the_end() {
    local checkpoint=$1 most=${SKETCHFOLD_MOST_REQUEUES:-100}
    shift
    choose_launcher "$ranks"
    run_with_signals "${launcher[@]}" "${sketchfold[@]}" scan --checkpoint "$checkpoint" "$@"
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
