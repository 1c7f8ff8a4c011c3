"""The entry point of Partwise: open the window, or run a command."""

import gc
import importlib.util
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

COMMANDS = ("inspect", "fit", "assign")


def should_open_window(arguments: Sequence[str]) -> bool:
    first_argument = arguments[0] if arguments else ""
    return first_argument == "--self-test" or not (
        first_argument in COMMANDS or first_argument.startswith("-")
    )


def _configure_standard_streams() -> None:
    """On Windows, a GUI process has no standard streams, and a pipe uses the locale's encoding."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _defer_numpy_tools() -> None:
    """SciPy's import reads every attribute of NumPy, which would import these unused packages."""
    import numpy as np

    for name in ("f2py", "testing"):
        spec = None if name in vars(np) else importlib.util.find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(np, name, module)


def main() -> int:
    # Installed, this file is the `partwise` package, with `engine` and `gui` inside it.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    # The engine has its own thread pool; BLAS threads would oversubscribe the cores.
    for variable in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):  # the second is for macOS
        os.environ.setdefault(variable, "1")
    _configure_standard_streams()
    arguments = sys.argv[1:]
    gc.disable()  # imports leave little garbage, and the GUI thread runs the collector itself
    if should_open_window(arguments):
        from gui.application import app

        return app.run_application(arguments)
    _defer_numpy_tools()
    from engine.cli import commands

    gc.freeze()  # so that no collection, including those at exit, traverses the imported modules
    gc.enable()
    return commands.run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
