"""Learn what the training texts are like, so as to know others."""
