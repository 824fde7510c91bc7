"""What `scholar init` uses to write a first study.toml: a look at the folder, and a short trial."""
