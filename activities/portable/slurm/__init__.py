"""The part of the `slurm` runner that runs on the cluster's nodes."""
