"""Finds, loads and calls the functions with which users add columns."""
