"""Reviews, restores and verifies the cleaned dataset."""
