"""The numbers that describe each kind of candidate to its model. Lengths are in ems unless named otherwise."""
