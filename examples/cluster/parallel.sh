#!/bin/sh
# Usage: parallel.sh SHARDS OUTPUT_FOLDER ARGUMENT...
set -eu
shards=$1
out=$2
shift 2
compiler=${PTX2HSACO:-ptx2hsaco}

# GNU parallel starts a shard on each core. A kernel that fails does not stop the merge.
status=0
seq "$shards" | parallel --quote -I '{shard}' \
  "$compiler" -j1 --shard "{shard}/$shards" --output-dir "$out" "$@" || status=1
"$compiler" --merge-manifests --output-dir "$out"
exit $status
