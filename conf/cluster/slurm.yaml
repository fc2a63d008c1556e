# Workers in SLURM jobs. slurm/site.yaml explains each key.
kind: slurm
jobs: 4
cores: 1
memory: null
walltime: "01:00:00"
partition: null
account: null
directives: []
setup: []
host: null
python: null
folder: ~/.cache/rbench/slurm
driver_memory: 4GB
driver_walltime: "24:00:00"
dashboard: null
dry_run: false
