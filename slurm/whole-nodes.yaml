# A centre that hands out whole nodes, and has a small partition for everything else. Replace the names.
jobs: 4
cores: 128            # all of a node
walltime: "04:00:00"
partition: compute
account: my-project
directives: [--exclusive, --mem=0]  # --mem=0 is all of the node's memory
interface: ib0        # the network between the login nodes and the compute nodes
ports: 50000-50100    # those that the firewall leaves open on it
# The driver of `rbench submit` computes nothing, so it should not hold a whole node.
driver_directives: [--partition=shared]
driver_memory: 8GB
driver_walltime: "24:00:00"  # it queues itself again if it needs longer
