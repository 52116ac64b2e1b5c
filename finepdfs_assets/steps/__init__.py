"""The steps of the asset graph, in one package for each feature."""
