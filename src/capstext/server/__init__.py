"""`capstext serve`: one model behind HTTP."""
