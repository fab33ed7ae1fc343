# Runs a build in Grid Engine jobs. It needs the extra `cluster`. Lay your own settings over it:
#   prep build ... --config sge --cluster '{queue: all.q, project: my_lab, jobs: 20}'
cluster:
  kind: sge
  jobs: 4                    # At a time. One that ends is replaced
  cores: 8                   # Of each job
  parallel_environment: smp  # One that keeps a job on one node. `qconf -spl` lists them
  memory: 8GB                # What each job keeps to. Only `resource_spec` reserves it
  walltime: "12:00:00"
  # resource_spec: h_rss=1G  # For each core. Sites differ in its name
  # queue: null
  # project: null
  # interface: null          # Such as ib0, if the nodes cannot reach this machine by its name
  # job_script_prologue: [module load gcc]
