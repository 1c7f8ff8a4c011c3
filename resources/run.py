"""Run Partwise from a checkout. Each command first installs its dependencies in .venv.

  python resources/run.py app [ARGS]      open the window, or run a command of main.py
  python resources/run.py test [ARGS]     run the tests; ARGS go to pytest
  python resources/run.py check           check the style, the types and the imports
  python resources/run.py bench [ARGS]    run the benchmarks
  python resources/run.py bundle [ARGS]   build dist/Partwise; --package adds the downloads

Needs only Python 3.15 or newer. `bundle` also runs on 3.14.
"""

import sys

# PyInstaller needs a shared libpython, which some builds of 3.15 lack.
if sys.version_info < ((3, 14) if sys.argv[1:2] == ["bundle"] else (3, 15)):
    sys.exit("Partwise needs Python 3.15 or newer.")

import os
import runpy
import subprocess
import tomllib
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
VENV = ROOT / ("build/venv-3.14" if PYTHON_VERSION == "3.14" else ".venv")
PYTHON = str(VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
CHECKS = (
    ("-m", "ruff", "check"),
    ("-m", "ruff", "format", "--check"),
    ("-m", "mypy"),
    ("-c", "from importlinter.cli import lint_imports_command as lint; lint()"),
)


def main(command: str = "", *arguments: str) -> int:
    needs_qt = True
    match command:
        case "app":
            extra, target = "app", [str(ROOT / "main.py")]
            needs_qt = runpy.run_path(target[0])["should_open_window"](arguments)
        case "test":
            has_path = any(Path(argument.split("::")[0]).exists() for argument in arguments)
            extra, target = "test", ["-m", "pytest", *([] if has_path else [str(ROOT / "tests")])]
        case "bench":
            extra, target = "test", ["-m", "tests.benchmarks"]
        case "bundle":
            extra, target = "bundle", ["-m", "resources.packaging.bundle"]
        case "check":
            set_up_environment("check", needs_qt=False)
            return max(subprocess.call([PYTHON, *check], cwd=ROOT) for check in CHECKS)
        case _:
            print(__doc__, file=sys.stderr)
            return 0 if command in ("-h", "--help") else 2
    set_up_environment(extra, needs_qt)
    os.environ["PYTHONPATH"] = str(ROOT)
    if os.name == "posix":  # exec preserves signals and the exit status; on Windows it detaches
        os.execv(PYTHON, [PYTHON, *target, *arguments])
    return subprocess.call([PYTHON, *target, *arguments])


def set_up_environment(extra: str, needs_qt: bool) -> None:
    """Install the missing system packages, the project's dependencies and those of `extra`."""
    with Path(__file__).open("rb") as lock_file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock_file, fcntl.LOCK_EX)  # concurrent commands share VENV
        # Debian packages ensurepip separately.
        packages = [] if find_spec("ensurepip") else [f"python{PYTHON_VERSION}-venv"]
        if sys.platform == "linux" and (needs_qt or packages):
            options = ["--bundle"] if extra == "bundle" else ["--qt"] if needs_qt else []
            run_step("bash", ROOT / "resources" / "system_packages.sh", *options, *packages)
        install_python_packages(extra)


def install_python_packages(extra: str) -> None:
    config = VENV / "pyvenv.cfg"
    is_usable = Path(PYTHON).exists() and config.exists()
    if not (is_usable and f"= {PYTHON_VERSION}".encode() in config.read_bytes()):
        run_step(sys.executable, "-m", "venv", "--clear", "--without-pip", VENV)
    pyproject = (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"{extra}-{PYTHON_VERSION}.toml"  # pyproject.toml at the last installation
    if not stamp.exists() or stamp.read_bytes() != pyproject:
        project = tomllib.loads(pyproject.decode())["project"]
        requirements = project["dependencies"] + project["optional-dependencies"].get(extra, [])
        print(f"Installing packages into {VENV}. This can take a minute or two.", file=sys.stderr)
        run_step(PYTHON, "-m", "ensurepip", "--default-pip", stdout=subprocess.DEVNULL)
        run_step(PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check", *requirements)
        stamp.write_bytes(pyproject)


def run_step(*command: str | Path, stdout: int = 2) -> None:
    """Run a set-up command, or exit if it fails. It uses neither stdin nor stdout of the script."""
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=stdout):
        sys.exit(f"Set-up failed at: {' '.join(map(str, command[:4]))}")


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
