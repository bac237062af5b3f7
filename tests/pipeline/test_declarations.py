"""Each stage's deps and params in dvc.yaml, compared with what it imports and reads."""

import ast

import pytest
import yaml

from e2e_core.models.settings import ENCODERS
from e2e_core.project.pipeline import TEMPLATE_DIRECTORY
from e2e_core.scoring.registry import METRICS

STAGES = yaml.safe_load((TEMPLATE_DIRECTORY / "dvc.yaml").read_bytes())["stages"]
STAGE_NAMES = [name for name in STAGES if name != "check"]  # check depends on all code and all params
# The modules that a module imports by name from a registry.
DYNAMIC_IMPORTS = {
    "e2e_core/models/gru/seq2seq.py": {
        f"e2e_core/models/gru/encoders/{target.partition(':')[0]}.py" for target in ENCODERS.values()
    },
    "e2e_core/scoring/scorer.py": {f"e2e_core/scoring/{name}.py" for name in METRICS},
}

# Runs a stage, and records the files that it opens and the params that it reads.
TRACER = """
import json, os, runpy, sys
from pathlib import Path
opened_paths, used_params = set(), set()
def record_open(event, arguments):
    if event == "open" and isinstance(arguments[0], str) and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        opened_paths.add(arguments[0])
sys.addaudithook(record_open)
from e2e_core.settings import Settings
from_params = Settings.from_params.__func__
def load_traced_settings(cls, *arguments):
    class TracedSettings(cls):
        def __getattribute__(self, name):
            if name in cls.model_fields or name == "model_dump":
                used_params.update(f"{cls.section}.{key}" for key in cls.model_fields if name in (key, "model_dump"))
            return super().__getattribute__(name)
    return from_params(TracedSettings, *arguments)
Settings.from_params = classmethod(load_traced_settings)
runpy.run_path(sys.argv[1], run_name="__main__")
opened_paths |= {module.__file__ for name, module in sys.modules.items() if name.startswith("e2e_core")}
Path("trace.json").write_text(json.dumps([sorted(opened_paths), sorted(used_params)]))
"""
# Package markers contain no logic, and DVC tracks params by key.
UNTRACKED_FILES = ("__init__.py", "dvc.yaml", "params.yaml", "tracer.py")
# Caches and scratch files, and what DVCLive reads when it opens the repository.
UNTRACKED_PATH_PARTS = {".ckpt", "__pycache__", "live", ".dvc", ".git", ".dvcignore", ".gitignore"}
# The check stage writes these: the first orders the stages, and the second is a copy of the optional sections.
INDIRECT_DEPENDENCIES = {"params.checked", "params.optional"}
OPTIONAL_SECTIONS = ("finetune.", "meta.")


def list_modules(name):
    """Return the modules in a file or a directory of the repository."""
    path = TEMPLATE_DIRECTORY / name
    modules = [module for module in (path, *path.rglob("*.py")) if module.suffix == ".py"]
    return {module.relative_to(TEMPLATE_DIRECTORY).as_posix() for module in modules if module.name != "__init__.py"}


def iter_imports(node):
    """Yield the paths that the imports under an AST node may name, also inside functions."""
    if isinstance(node, ast.ImportFrom):
        package = node.module.replace(".", "/")
        yield from (f"{package}.py", *(f"{package}/{alias.name}.py" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from iter_imports(child)


def compute_import_closure(script):
    closure, pending = set(), {script}
    while pending:
        module = pending.pop()
        closure.add(module)
        imports = set(iter_imports(ast.parse((TEMPLATE_DIRECTORY / module).read_bytes())))
        imports |= DYNAMIC_IMPORTS.get(module, set())
        pending |= {name for name in imports - closure if (TEMPLATE_DIRECTORY / name).is_file()}
    return closure


def is_source(dependency):
    return dependency.startswith(("e2e_core/", "stages/"))


@pytest.mark.parametrize("name", STAGE_NAMES)
def test_stage_depends_on_exactly_the_modules_that_it_imports(name):
    declared_modules = set().union(*map(list_modules, filter(is_source, STAGES[name]["deps"])))
    assert declared_modules == compute_import_closure(f"stages/{name}.py")


@pytest.mark.parametrize("name", STAGE_NAMES)
def test_stage_declares_the_files_and_params_that_it_reads(project, name):
    (project.path / "tracer.py").write_text(TRACER)
    project.run(["python", "tracer.py", str(TEMPLATE_DIRECTORY / f"stages/{name}.py")])
    opened_paths, used_params = project.read_json("trace.json")
    params = yaml.safe_load(project.read_bytes("params.yaml"))

    dependencies = [params["data"][entry[7:-1]] if entry.startswith("${") else entry for entry in STAGES[name]["deps"]]
    declared_paths = [(TEMPLATE_DIRECTORY if is_source(entry) else project.path) / entry for entry in dependencies]
    output_paths = {project.path / next(iter(entry)) for entry in STAGES[name]["outs"] if isinstance(entry, dict)}
    files = set(list_tracked_files(project.path, opened_paths)) - output_paths
    assert [file for file in files if not any(map(file.is_relative_to, declared_paths))] == []
    unused_paths = [path for path in declared_paths if not any(file.is_relative_to(path) for file in files)]
    assert {path.name for path in unused_paths if path.suffix != ".py"} <= INDIRECT_DEPENDENCIES

    used_params = {key for key in used_params if not key.startswith(OPTIONAL_SECTIONS)}
    declared_params = STAGES[name]["params"]
    assert {key for key in used_params if not {key, key.partition(".")[0]}.intersection(declared_params)} == set()
    assert [entry for entry in declared_params if not any(key.startswith(entry) for key in used_params)] == []


def list_tracked_files(project_directory, opened_paths):
    """Return those of the opened files that a stage must declare."""
    roots = (project_directory, TEMPLATE_DIRECTORY / "e2e_core", TEMPLATE_DIRECTORY / "stages")
    files = [(project_directory / path).resolve() for path in opened_paths]
    return [
        file
        for file in files
        if any(map(file.is_relative_to, roots)) and file.is_file() and file.name not in UNTRACKED_FILES
        if UNTRACKED_PATH_PARTS.isdisjoint(file.parts)
    ]
