"""Runs the checks that steps declare, and records acceptances."""
