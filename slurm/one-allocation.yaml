# A centre that wants one large job, or forbids sbatch on its compute nodes. Replace the names, and run with
#   rbench submit STUDY cluster=one-allocation.yaml
kind: allocation
nodes: 8
cores: null           # of each node; null takes whole nodes
walltime: "06:00:00"  # the job queues itself again if it needs longer
partition: compute
account: my-project
directives: []
setup: []
