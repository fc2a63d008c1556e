#!/usr/bin/env bash
# The driver of a run, as a job. `rbench submit` fills in the two marked lines. To use it by hand:
#   sbatch --time=24:00:00 --signal=B:USR1@120 slurm/driver.sbatch python -m rbench +exp=dl1tucker cluster=slurm
#SBATCH --requeue
#SBATCH --open-mode=append
# @DIRECTIVES@

# @SETUP@

# Shortly before the walltime SLURM sends USR1. The driver then stores what it has and cancels its workers, and
# this job goes back into the queue, to carry on from the store.
"$@" &
driver=$!
expiring=
trap 'expiring=1; kill -TERM "$driver"' USR1
trap : TERM  # scancel reaches the driver too; wait for it to clean up
while wait "$driver"; status=$?; kill -0 "$driver" 2>/dev/null; do :; done
if [[ -n $expiring && $status -gt 128 && ${SLURM_RESTART_COUNT:-0} -lt 100 ]]; then
    echo "The driver's walltime is nearly over. Job $SLURM_JOB_ID goes back into the queue."
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
