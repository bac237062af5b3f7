"""Generate text from meaning representations (MRs), and score the result.

The public names are imported lazily, so that scoring never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from e2e_core.errors import InputError
    from e2e_core.generator import Generator
    from e2e_core.scoring.api import compare, score
    from e2e_core.text import Text
    from e2e_core.version import __version__

__all__ = ["Generator", "InputError", "Text", "__version__", "compare", "score"]
_MODULE_BY_NAME = {
    "Generator": "generator",
    "InputError": "errors",
    "Text": "text",
    "__version__": "version",
    "compare": "scoring.api",
    "score": "scoring.api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
