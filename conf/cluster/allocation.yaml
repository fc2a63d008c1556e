# One worker on each node of the SLURM job that rbench runs in. docs/slurm.md explains each key.
kind: allocation
cores: null
setup: []
python: null
interface: null
host: null
ports: null
folder: ~/.cache/rbench/slurm
dashboard: null
dry_run: false
# The job that `rbench submit` asks for:
nodes: 1
memory: null
walltime: "01:00:00"
partition: null
account: null
directives: []
