"""No module imports itself by way of others, even inside a function or only for its types."""

from graphlib import TopologicalSorter

import grimp


def test_there_is_no_import_cycle():
    graph = grimp.build_graph("capstext", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # The graph holds both kinds of import that never run as a module is loaded.
    assert "capstext.training.train" in imports["capstext.api.training"]
    assert "capstext.nn.parts" in imports["capstext.families.architectures"]
    imports["capstext.native"].discard("capstext.native")  # grimp takes its C module for itself
    TopologicalSorter(imports).prepare()  # its CycleError lists the modules
