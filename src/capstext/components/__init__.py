"""The parts of a model, as they run. Each is a module here, named as the saved model names it.

Such a module has a function `load(saved, labeller)`, which gives its `Component`. The trainers are
in `training/components`, so that prediction needs no training library.
"""
