"""What `scholar init` uses to write a first study.toml. It reads files and runs none."""
