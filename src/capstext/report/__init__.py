"""One HTML page about one model or several."""
