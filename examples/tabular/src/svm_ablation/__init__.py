"""An ablation of the usual recipe for a support vector classifier."""
