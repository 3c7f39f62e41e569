"""Examples in memory, and their splits. Nothing here touches a file."""
