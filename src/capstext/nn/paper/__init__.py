"""The networks of Fentaw and Kim (2019) and of Zupon et al. (2020), as published."""
