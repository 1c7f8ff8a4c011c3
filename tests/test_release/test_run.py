"""resources/run.py and system_packages.sh, in a minimal project that downloads nothing."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from engine import RESOURCES

PYPROJECT = '[project]\ndependencies = ["numpy"]\noptional-dependencies = {test = ["pytest"]}\n'
MAIN = """
import json, os, sys
should_open_window = lambda arguments: not arguments
if __name__ == "__main__":
    print(json.dumps([os.getcwd(), *sys.argv[1:]]))
    sys.exit(7)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="system packages are Linux-only")


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "a project"
    (root / "resources").mkdir(parents=True)
    shutil.copy(RESOURCES / "run.py", root / "resources")
    (root / "pyproject.toml").write_text(PYPROJECT)
    (root / "main.py").write_text(MAIN)
    return root


@pytest.fixture
def script(project):
    """The mutable globals of run.py."""
    return runpy.run_path(str(project / "resources" / "run.py"))["main"].__globals__


@pytest.fixture
def mock_call(script, monkeypatch):
    """Mock subprocess.call. `calls` logs "venv" or the last argument; pip returns `pip_status`."""
    mock = SimpleNamespace(calls=[], pip_status=0)

    def call(command, **_options):
        if "venv" in command:
            shutil.rmtree(script["VENV"], ignore_errors=True)
            (python := Path(script["PYTHON"])).parent.mkdir(parents=True)
            python.touch()
            (script["VENV"] / "pyvenv.cfg").write_text(f"version = {script['PYTHON_VERSION']}.0")
            mock.calls.append("venv")
        elif "ensurepip" not in command:
            mock.calls.append(command[-1])
        return mock.pip_status if "pip" in command else 0

    monkeypatch.setattr(subprocess, "call", call)
    return mock


def test_arguments_working_directory_stdout_and_exit_status_pass_through(project):
    (project / "pyproject.toml").write_text(PYPROJECT.replace("numpy", "pip"))
    arguments = ["fit", "a b.csv", "--help"]
    command = [sys.executable, project / "resources" / "run.py", "app", *arguments]
    first, second = (
        subprocess.run(command, cwd=project.parent, capture_output=True, text=True)
        for _ in range(2)
    )
    for process in (first, second):
        assert json.loads(process.stdout) == [str(project.parent), *arguments]
        assert process.returncode == 7
    assert "Installing" in first.stderr and second.stderr == ""


def test_each_extra_is_installed_once_and_again_when_pyproject_changes(script, mock_call, project):
    for extra in ("app", "test", "app", "test"):
        script["install_python_packages"](extra)
    assert mock_call.calls == ["venv", "numpy", "pytest"]
    (project / "pyproject.toml").write_text(PYPROJECT.replace("numpy", "scipy"))
    script["install_python_packages"]("app")
    assert mock_call.calls[3:] == ["scipy"]


def test_a_venv_of_another_python_version_is_recreated(script, mock_call):
    for version in ("3.11", "3.15", "3.15"):
        script["PYTHON_VERSION"] = version
        script["install_python_packages"]("app")
    assert mock_call.calls == ["venv", "numpy", "venv", "numpy"]


def test_a_venv_created_by_the_user_is_reused(script, mock_call):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", script["VENV"]], check=True)
    script["install_python_packages"]("app")
    assert mock_call.calls == ["numpy"]


def test_a_failed_installation_is_retried_in_the_same_venv(script, mock_call):
    script["install_python_packages"]("app")
    mock_call.pip_status = 1
    with pytest.raises(SystemExit, match="pip install"):
        script["install_python_packages"]("test")
    mock_call.pip_status = 0
    script["install_python_packages"]("app")
    script["install_python_packages"]("test")
    assert mock_call.calls == ["venv", "numpy", "pytest", "pytest"]


@linux_only
@pytest.mark.parametrize(
    ("arguments", "expected_call"),
    [
        (["app"], "--qt"),
        (["test"], "--qt"),
        (["bench"], "--qt"),
        (["bundle"], "--bundle"),
        (["app", "inspect"], "venv"),
        (["check"], "venv"),
    ],
)
def test_only_commands_that_use_qt_install_its_libraries(
    script, mock_call, monkeypatch, arguments, expected_call
):
    monkeypatch.setattr(os, "execv", lambda *_arguments: None)
    monkeypatch.setenv("PYTHONPATH", "")  # restores the variable, which main() sets
    assert script["main"](*arguments) == 0
    assert mock_call.calls[0] == expected_call


@linux_only
class TestSystemPackages:
    @pytest.fixture
    def run_script(self, tmp_path):
        """Run the script with `library` unloadable, and with stubs of id, sudo and apt-get."""

        def run_script(library, option, user_id):
            source = (RESOURCES / "system_packages.sh").read_text()
            (tmp_path / "script.sh").write_text(source.replace(library, "libmissing.so.1"))
            stubs = {"id": f"echo {user_id}", "sudo": "exit 1", "apt-get": 'echo "stub $*"'}
            for name, body in stubs.items():
                (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
                (tmp_path / name).chmod(0o755)
            environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
            command = ["bash", tmp_path / "script.sh", option]
            process = subprocess.run(command, env=environment, capture_output=True, text=True)
            return process.returncode, process.stdout.splitlines()[-1]

        return run_script

    def test_root_installs_a_missing_library(self, run_script):
        status, last_line = run_script("libEGL.so.1", "--qt", user_id=0)
        assert status == 0 and last_line.startswith("stub")
        assert "install --no-install-recommends libegl1" in last_line
        assert "libgl1" not in last_line

    @pytest.mark.parametrize(
        ("library", "package", "option", "expected_status"),
        [
            ("libEGL.so.1", "libegl1", "--qt", 1),
            ("libxcb-cursor.so.0", "libxcb-cursor0", "--qt", 0),
            ("libxcb-cursor.so.0", "libxcb-cursor0", "--bundle", 1),
        ],
    )
    def test_an_unprivileged_user_gets_the_install_command(
        self, run_script, library, package, option, expected_status
    ):
        status, last_line = run_script(library, option, user_id=1000)
        assert status == expected_status
        assert last_line.startswith("sudo apt-get update") and package in last_line
