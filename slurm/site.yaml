# A university cluster whose nodes are shared between jobs. Copy it, and run with cluster=site.yaml.
# Many small jobs fit into the gaps of a busy queue, so they start soonest.
jobs: 20              # the most jobs queued at once; fewer if the work cannot use them
cores: 8              # of each job
memory: 16GB          # of each job
walltime: "02:00:00"  # of each job; one that expires is replaced
partition: null
account: null
directives: []        # further sbatch options, such as [--qos=long, --constraint=icelake]
setup: []             # shell lines that each job runs first, such as [module load python/3.14]
