# A site profile. Copy it, keep what you need, and run with cluster=path/to/site.yaml.
jobs: 20              # the most jobs queued at once; fewer if the work cannot use them
cores: 8              # of each job; each core computes one cell at a time
memory: 16GB          # of each job; null takes the site's default
walltime: "02:00:00"  # of each job; one that expires is replaced
partition: null
account: null
directives: []        # further sbatch options, such as [--qos=long, --constraint=icelake]
setup: []             # shell lines that each job runs first, such as [module load python/3.12]
python: null          # the interpreter on the nodes; null is the one that runs the command
host: null            # the address that workers call back on; null is the driver's host name, as `submit` needs
folder: ~/.cache/rbench/slurm  # for the throw-away keys and the jobs' logs; every node must see it
dashboard: null       # an address such as 127.0.0.1:8787 turns Dask's dashboard on
# `rbench submit` only:
driver_memory: 4GB
driver_walltime: "24:00:00"  # the driver queues itself again if it needs longer
