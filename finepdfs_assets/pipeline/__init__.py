"""The framework: it is given a graph of steps, decides what is stale, runs tasks and commits manifests."""
