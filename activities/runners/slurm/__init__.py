"""The `slurm` runner.

Our side is `clusters` and `visits`. They talk over a `link` to an `agent` on the cluster's login
node, and `batch` is what Slurm runs. Those two, and all that they import, travel as a `kit`, and
so use nothing but the standard library of Python 3.9.
"""
