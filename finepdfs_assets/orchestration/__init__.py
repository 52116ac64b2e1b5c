"""The steps as Dagster assets, with their checks, jobs, sensors and schedule. No other package imports Dagster."""
