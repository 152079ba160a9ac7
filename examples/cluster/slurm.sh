#!/bin/sh
# Usage: slurm.sh SHARDS OUTPUT_FOLDER ARGUMENT...
set -eu
shards=$1
out=$2
shift 2
compiler=${PTX2HSACO:-ptx2hsaco}

# --wait returns when all tasks have ended. A kernel that fails does not stop the merge.
status=0
sbatch --wait --array="1-$shards" --cpus-per-task="${CORES:-8}" \
  "$(dirname "$0")/shard.sbatch" "$compiler" --output-dir "$out" "$@" || status=1
"$compiler" --merge-manifests --output-dir "$out"
exit $status
