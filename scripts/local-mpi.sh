# shellcheck shell=bash
# Sourced by scripts that call mpirun on this machine. It lets Open MPI 4 and 5 run as root, as in a container, and
# count hardware threads as cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none
# Probing for graphics cards can stall every start.
export HWLOC_COMPONENTS=${HWLOC_COMPONENTS:--gl,-opencl}
