"""Holds the sources to the layers of docs/architecture.md. Usage: layers_test.py BUILD."""

import ast
import graphlib
import re
import sys
import unittest
from pathlib import Path

ROOT, GENERATED = Path(__file__).parents[2], Path(sys.argv[1], "generated")

# What the files of each folder may include, beside each other. The build writes kernels/ and glue/.
PUBLIC = ("halokern/", "abi/")
BASE = ("runtime/core/", "runtime/cpu/", "runtime/cuda/")
MAY_INCLUDE = {
    "include/": ("halokern/",),
    "abi/": PUBLIC,
    "generators/": PUBLIC,
    "compiler/lowering/": (*PUBLIC, "generators/numerics/"),
    "schedules/": (*PUBLIC, "generators/", "compiler/lowering/"),
    # The compiler and the launcher must agree on how PTX is stored and adapted.
    "compiler/": (*PUBLIC, "schedules/", "runtime/cuda/inflate.h", "runtime/cuda/ptx.h"),
    **dict.fromkeys(BASE, (*PUBLIC, *BASE)),
    "runtime/c/": (*PUBLIC, *BASE),
    "runtime/planning/": (*PUBLIC, *BASE, "kernels/", "glue/rates.inc"),
    "runtime/operators/": (*PUBLIC, *BASE, "kernels/", "glue/", "runtime/planning/"),
    "runtime/": PUBLIC,
}
DIRECTIVES = (
    "compute_at compute_root store_at store_in split tile fuse reorder vectorize unroll parallel "
    r"specialize prefetch gpu_\w+"
)


def sources(*folders):
    paths = [p for each in folders for p in (ROOT / each).rglob("*") if p.suffix in (".h", ".cpp")]
    assert paths
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths}


def matches(pattern, folder):
    return [(name, x) for name, text in sources(folder).items() for x in re.findall(pattern, text)]


def package():
    """The syntax of each module, by its name."""
    folders = {"halokern": ROOT / "python/halokern", "halokern._generated": GENERATED / "python"}
    return {
        ".".join([name, *path.relative_to(folder).with_suffix("").parts]): ast.parse(
            path.read_text()
        )
        for name, folder in folders.items()
        for path in folder.rglob("*.py")
    }


def at_run_time(node):
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from at_run_time(child)


def imports(module, tree):
    """The full names, of which some may be no modules. Those within functions count too."""
    for node in at_run_time(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            start = module.split(".")[: -node.level] if node.level else []
            parent = ".".join([*start, *filter(None, [node.module])])
            yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


class Layers(unittest.TestCase):
    def test_no_include_runs_against_the_layers(self):
        for name, text in sources(*MAY_INCLUDE).items():
            folder = max(filter(name.startswith, MAY_INCLUDE), key=len)
            for included in re.findall(r'#include "(.*)"', text):
                with self.subTest(name):
                    self.assertTrue(included.startswith((folder, *MAY_INCLUDE[folder])), included)

    def test_no_generator_calls_a_directive(self):
        self.assertEqual(matches(rf"\.({'|'.join(DIRECTIVES.split())})\(", "generators"), [])

    def test_no_schedule_defines_a_func(self):
        self.assertEqual(matches(r'\bFunc(?: \w+)?[({]"|\bRDom(?: \w+)?\(', "schedules"), [])

    def test_python_modules_import_each_other_in_no_circle(self):
        modules = package()
        graph = {name: {*imports(name, tree)} & modules.keys() for name, tree in modules.items()}
        self.assertIn("halokern._torch.rule", graph["halokern._generated.functional"])
        graphlib.TopologicalSorter(graph).prepare()

    def test_one_module_holds_every_private_name_of_pytorchs(self):
        modules = package()
        del modules["halokern._torch.internals"]
        nodes = [node for tree in modules.values() for node in ast.walk(tree)]
        ours = {"_fields", "_replace"}  # of named tuples
        for node in nodes:
            if isinstance(node, ast.FunctionDef):
                ours.add(node.name)
            elif isinstance(getattr(node, "ctx", None), ast.Store) and hasattr(node, "id"):
                ours.add(node.id)
            elif re.fullmatch(r"self\.\w+", ast.unparse(node) if hasattr(node, "attr") else ""):
                ours.add(node.attr)

        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)} - ours
        texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
        imported = [each for name, tree in modules.items() for each in imports(name, tree)]
        for text in (*texts, *imported):
            if isinstance(text, str) and re.fullmatch(r"torch[.:][\w.:]+", text):
                used.update(re.split("[.:]", text))
        self.assertEqual([*filter(is_private, used)], [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
