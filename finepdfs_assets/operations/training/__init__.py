"""Creates labels and training examples for the models that users can replace."""
