"""Check that a public function or class describes its parameters and gives an example that runs.

Docstrings have Google's layout: an `Args:` section of `name: description` entries, and doctests. A
class describes its constructor's parameters, and each public method its own.
"""

import doctest
import inspect
import re

_ARGS_SECTION = re.compile(r"^Args:\n((?:(?: +.*)?(?:\n|$))+)", re.MULTILINE)
_ENTRY = re.compile(r"^ {4}\**(\w+):(?: +|\n {8})\S", re.MULTILINE)


def docstring_faults(public, names=None):
    """List what is wrong with a function's or a class's documentation. It runs the examples.

    They see `names`, and must import whatever else they use.
    """
    faults = _parameter_faults(public)
    if inspect.isclass(public):
        for method in _public_methods(public):
            faults += _parameter_faults(method)
    return faults + example_faults(public, names)


def example_faults(documented, names=None):
    """Run the doctests of a module, class or function, of which there must be some."""
    tests = doctest.DocTestFinder().find(documented, globs=names or {})
    if not any(test.examples for test in tests):
        return [f"{documented.__name__} has no example"]
    reports = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for test in tests:
        runner.run(test, out=reports.append)
    return reports


def _parameter_faults(public):
    section = _ARGS_SECTION.search(inspect.cleandoc(public.__doc__ or ""))
    described = set(re.findall(_ENTRY, section[1])) if section else set()
    parameters = set(inspect.signature(public).parameters) - {"self", "cls"}
    owner = public.__qualname__
    return [
        *(f"{owner} does not describe {name}" for name in sorted(parameters - described)),
        *(f"{owner} describes {name}, which it lacks" for name in sorted(described - parameters)),
    ]


def _public_methods(owner):
    """List those that the class itself defines."""
    members = (getattr(owner, name) for name in vars(owner) if not name.startswith("_"))
    return [member for member in members if inspect.isroutine(member)]
