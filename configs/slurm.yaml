# Runs a build in Slurm jobs. It needs the extra `cluster`. Lay your own settings over it:
#   prep build ... --config slurm --cluster '{queue: cpu, account: my_lab, jobs: 20}'
cluster:
  kind: slurm
  jobs: 4                    # At a time. One that ends is replaced
  cores: 16                  # Of each job
  memory: 16GB               # Of each job
  walltime: "12:00:00"
  # queue: null              # The partition
  # account: null
  # interface: null          # Such as ib0, if the nodes cannot reach this machine by its name
  # job_extra_directives: [--qos=normal]
  # job_script_prologue: [module load gcc]
