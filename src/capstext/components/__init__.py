"""The parts of a model, as they run. Each is a module here, named as the saved model names it.

Such a module has a function `load(saved, labeller)`, which gives its `Component`, and a
`KIT_PART` if it takes part in an export. The trainers are in `training/components`, so that
prediction needs no training library.
"""
