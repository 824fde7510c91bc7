"""Our side of the `slurm` runner.

`executor` and `visits` talk over a `link` to a server on the cluster's login node. That server, and
what Slurm runs, are in `activities.portable`, which `shipping` sends there.
"""
