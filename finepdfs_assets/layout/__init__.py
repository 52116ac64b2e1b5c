"""Layout analysis on geometry alone: positioned lines in, labelled blocks in reading order out."""
