#!/bin/sh
#SBATCH --job-name=ptx2hsaco
#SBATCH --output=ptx2hsaco-%A-%a.log
# One task of slurm.sh's job array. Its arguments are the compiler's command line.
compiler=$1
shift
exec "$compiler" -j "$SLURM_CPUS_PER_TASK" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" "$@"
