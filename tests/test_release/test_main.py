"""The entry point, and the self-test's failure reporting."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from engine import RESOURCES
from gui.application import app
from main import should_open_window


def run_main(prelude, *arguments, **environment):
    command = [
        sys.executable,
        "-c",
        f"import sys, main\n{prelude}\nsys.exit(main.main())",
        *arguments,
    ]
    environment = os.environ | environment
    return subprocess.run(command, cwd=RESOURCES.parent, env=environment, capture_output=True)


@pytest.mark.parametrize("arguments", [[], ["survey.csv"], ["fit.csv"], ["--self-test", "out"]])
def test_a_file_argument_or_no_arguments_open_the_window(arguments):
    assert should_open_window(arguments)


@pytest.mark.parametrize("arguments", [["fit", "survey.csv"], ["--version"], ["--mistyped"]])
def test_a_command_or_an_option_does_not_open_the_window(arguments):
    assert not should_open_window(arguments)


def test_an_error_message_escapes_characters_that_stderr_cannot_encode():
    process = run_main("", "inspect", "調査.csv", PYTHONIOENCODING="cp1252")
    assert process.returncode == 2
    assert len(process.stderr.splitlines()) == 1 and rb"\u8abf\u67fb.csv" in process.stderr


def test_a_command_works_without_standard_streams(tmp_path):
    example = RESOURCES / "examples" / "classic.csv"
    process = run_main(
        "sys.stdout = sys.stderr = None", "fit", example, "--groups=1", "--out", tmp_path
    )
    assert process.returncode == 0 and (tmp_path / "rows.csv").exists()


def test_the_self_test_fails_when_a_library_is_missing(tmp_path):
    prelude = "sys.modules['pyqtgraph'] = None"
    process = run_main(
        prelude, "--self-test", tmp_path / "output", XDG_CONFIG_HOME=str(tmp_path / "user")
    )
    log = (tmp_path / "output" / "self-test.txt").read_text(encoding="utf-8")
    assert process.returncode == 1
    assert "pyqtgraph" in log and log.endswith("The self-test failed.\n")
    assert not (tmp_path / "user").exists()  # the user's preferences are not written


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_the_first_window_imports_no_model_and_no_heavy_library(tmp_path):
    prelude = """
from gui.application import app

def print_modules(controller):
    print(*sys.modules)
    app.QApplication.exit()

app.ApplicationController.preload_workspace = print_modules
"""
    directories = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(tmp_path))
    modules = set(run_main(prelude, **directories).stdout.decode().split())
    assert "gui.panels.welcome" in modules
    assert not modules & {"scipy", "pandas", "pyqtgraph", "engine.models", "engine.readers"}


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_fit_imports_no_unused_library():
    prelude = "import atexit; atexit.register(lambda: print(*sys.modules))"
    process = run_main(prelude, "fit", str(RESOURCES / "examples" / "classic.csv"))
    modules = set(process.stdout.decode().splitlines()[-1].split())
    assert process.returncode == 0 and "scipy.special" in modules
    unused_modules = {"numpy.f2py.f2py2e", "unittest", "pandas", "engine.prediction.assignment"}
    assert not modules & unused_modules


def test_each_blas_library_is_limited_to_one_thread():
    names = ["OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]
    prelude = f"import os, atexit; [os.environ.pop(name, 0) for name in {names}]\n"
    prelude += f"atexit.register(lambda: print(*map(os.getenv, {names})))"
    assert run_main(prelude, "--version").stdout.split()[-2:] == [b"1", b"1"]


@pytest.mark.parametrize(
    ("environment", "expected_theme"),
    [
        ({}, None),
        ({"DBUS_SESSION_BUS_ADDRESS": "unused"}, "xdgdesktopportal"),
        ({"DBUS_SESSION_BUS_ADDRESS": "unused", "QT_QPA_PLATFORMTHEME": "kde"}, "kde"),
    ],
)
def test_qt_receives_the_arguments_and_the_desktop_portal(monkeypatch, environment, expected_theme):
    monkeypatch.setattr(app, "QApplication", list)
    monkeypatch.setattr(app, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(app, "os", SimpleNamespace(environ=dict(environment)))
    assert app.create_application(["survey.csv"]) == ["partwise", "survey.csv"]
    assert app.os.environ.get("QT_QPA_PLATFORMTHEME") == expected_theme
