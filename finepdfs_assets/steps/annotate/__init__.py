"""Applies the user's annotators and filters. These steps are in the graph only if the settings name one."""

ROW_FEATURES = "row_features"
FILTERED = "filtered"
