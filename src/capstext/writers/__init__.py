"""Write predictions. `predictions.open_writer` chooses among the formats of the other modules."""
