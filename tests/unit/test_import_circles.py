"""No module imports itself through others, even from inside a function or only for its types."""

from graphlib import TopologicalSorter

import grimp


def test_there_is_no_import_circle():
    graph = grimp.build_graph("continuum", "coordinator", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError names the circle
    assert order.index("continuum.memory") < order.index("coordinator.coordinator")
