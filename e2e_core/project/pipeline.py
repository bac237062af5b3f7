"""The dvc.yaml of a project from `init`, and its dependencies on the installed code.

In the repository, a stage depends on source files. A project has none, and a path into the virtual environment would
differ between clones. There the check stage always runs and writes a digest of each stage's code, on which that stage
depends instead.
"""

import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from e2e_core.data.snapshot import SNAPSHOT_DIRECTORY
from e2e_core.files import compute_sha256, write_text
from e2e_core.settings import read_yaml

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel carries dvc.yaml, params.yaml and stages/ in `template`; a checkout has them beside the package.
TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY / "template"
if not TEMPLATE_DIRECTORY.is_dir():
    TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY.parent
CODE_DIGEST_DIRECTORY = Path("data/code")
HEAT_MAP_TEMPLATE = "plots/heat_map.json"
# For each top-level source directory in dvc.yaml's `deps`, the directory that contains it.
_SOURCE_ROOTS = {PACKAGE_DIRECTORY.name: PACKAGE_DIRECTORY.parent, "stages": TEMPLATE_DIRECTORY}


@contextmanager
def edit_yaml(source: Path, destination: Path) -> Iterator[Any]:
    """Yield the content of the YAML file `source`, then write it to `destination` with its comments and layout."""
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 116
    yaml.preserve_quotes = True
    content = yaml.load(source)
    yield content
    buffer = io.StringIO()
    yaml.dump(content, buffer)
    write_text(destination, buffer.getvalue())


def write_pipeline(project_directory: Path, *, has_custom_corpus: bool) -> None:
    """Write a dvc.yaml that runs the installed stage scripts, and the heat map template that it refers to.

    :param has_custom_corpus: Track the corpus through its snapshot, instead of through the paths in params.yaml.
    """
    with edit_yaml(TEMPLATE_DIRECTORY / "dvc.yaml", project_directory / "dvc.yaml") as pipeline:
        for name, stage in pipeline["stages"].items():
            stage["cmd"] = f"python -m e2e_core.stages {name}"
            data_dependencies = [path for path in stage["deps"] if not _resolve_source_path(path)]
            stage["deps"] = [*data_dependencies, (CODE_DIGEST_DIRECTORY / name).as_posix()]
        check_stage = pipeline["stages"]["check"]
        del check_stage["deps"]
        check_stage.insert(1, "always_changed", True, comment="it hashes the installed code")
        check_stage["outs"].append(CODE_DIGEST_DIRECTORY.as_posix())
        if has_custom_corpus:
            _depend_on_snapshot(pipeline["stages"])

        heat_map = next(plot["Attention"] for plot in pipeline["plots"] if "Attention" in plot)
        template = (PACKAGE_DIRECTORY.parent / heat_map["template"]).read_text("utf-8")
        write_text(project_directory / HEAT_MAP_TEMPLATE, template)
        heat_map["template"] = HEAT_MAP_TEMPLATE


def _depend_on_snapshot(stages: Any) -> None:
    snapshot = SNAPSHOT_DIRECTORY.as_posix()
    stages["fetch"].insert(1, "always_changed", True, comment="it compares your files with their snapshot")
    stages["fetch"]["params"] = ["data"]
    stages["fetch"]["outs"] = [{snapshot: {"persist": True}}]
    del stages["fetch"].ca.items["outs"]  # the comment on the replaced outputs
    for stage in stages.values():
        dependencies = stage.get("deps", [])
        if corpus_files := [path for path in dependencies if path.startswith("${data.")]:
            stage["deps"] = [snapshot, *(path for path in dependencies if path not in corpus_files)]


def uses_code_digests(pipeline_path: Path) -> bool:
    """Return whether a dvc.yaml is that of a project from `init`."""
    return CODE_DIGEST_DIRECTORY.as_posix() in pipeline_path.read_text("utf-8")


def write_code_digests(extra_inputs: Mapping[str, Sequence[Path]]) -> None:
    """Write a digest of each stage's source files to data/code/STAGE.

    :param extra_inputs: For a stage's name, other files to include in its digest.
    """
    for name, stage in read_yaml(TEMPLATE_DIRECTORY / "dvc.yaml")["stages"].items():
        if name == "check":  # it always runs
            continue
        sources = filter(None, map(_resolve_source_path, stage["deps"]))
        files = [path for source in sources for path in (source, *source.rglob("*")) if _is_source_file(path)]
        entries = sorted(f"{path.name} {compute_sha256(path)}" for path in files)
        entries += map(compute_sha256, extra_inputs.get(name, ()))
        write_text(CODE_DIGEST_DIRECTORY / name, hashlib.sha256(" ".join(entries).encode()).hexdigest() + "\n")


def _resolve_source_path(dependency: str) -> Path | None:
    """Return the installed path of an entry of `deps`, or None if the entry is not source code."""
    root = _SOURCE_ROOTS.get(dependency.partition("/")[0])
    return root / dependency if root else None


def _is_source_file(path: Path) -> bool:
    return path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
