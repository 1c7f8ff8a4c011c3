"""Tests of the application as a subprocess under Xvfb, with drag and drop between processes."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from engine import RESOURCES
from tests.tables import EXAMPLES_DIRECTORY

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
)

FILE_MANAGER_SCRIPT = """
import sys
from PySide6 import QtCore, QtGui, QtWidgets

class DragSource(QtWidgets.QWidget):
    def mouseMoveEvent(self, event):
        mime_data, drag = QtCore.QMimeData(), QtGui.QDrag(self)
        mime_data.setUrls([QtCore.QUrl.fromLocalFile(sys.argv[1])])
        drag.setMimeData(mime_data)
        drag.exec(QtCore.Qt.DropAction.CopyAction)

app = QtWidgets.QApplication([])
drag_source = DragSource(windowTitle="File manager")
drag_source.setGeometry(1700, 0, 100, 100)
drag_source.show()
app.exec()
"""


class VirtualDesktop:
    def __init__(self, config_directory):
        server_command = [
            "Xvfb",
            "-displayfd",
            "1",
            "-screen",
            "0",
            "1800x900x24",
            "-nolisten",
            "tcp",
        ]
        self.processes = [subprocess.Popen(server_command, stdout=subprocess.PIPE, text=True)]
        self.environment = os.environ | {
            "DISPLAY": f":{self.processes[0].stdout.readline().strip()}",
            "QT_QPA_PLATFORM": "xcb",
            "XDG_CONFIG_HOME": str(config_directory),
        }

    def start_python(self, *arguments):
        command = [sys.executable, *map(str, arguments)]
        self.processes.append(
            subprocess.Popen(command, env=self.environment, stderr=subprocess.PIPE)
        )
        return self.processes[-1]

    def run_xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        completed_process = subprocess.run(
            command, env=self.environment, capture_output=True, timeout=60, check=True
        )
        return completed_process.stdout.decode().strip()

    def find_window(self, title):
        return self.run_xdotool("search", "--sync", "--onlyvisible", "--name", title).split()[0]


@pytest.fixture
def desktop(tmp_path):
    virtual_desktop = VirtualDesktop(tmp_path)
    yield virtual_desktop
    for process in reversed(virtual_desktop.processes):
        process.terminate()
        process.communicate()


def test_file_dropped_from_another_process_opens_and_ctrl_q_exits_cleanly(desktop):
    app_process = desktop.start_python(RESOURCES.parent / "main.py")
    desktop.start_python("-c", FILE_MANAGER_SCRIPT, EXAMPLES_DIRECTORY / "customers.csv")
    window_id, drag_source_id = desktop.find_window("Partwise"), desktop.find_window("File manager")
    desktop.run_xdotool("mousemove", "--window", drag_source_id, 50, 50, "mousedown", 1)
    for pointer_position in [
        (drag_source_id, 40, 40),
        (drag_source_id, 20, 20),
        *[(window_id, x, 300) for x in range(700, 500, -40)],
    ]:
        desktop.run_xdotool("mousemove", "--window", *pointer_position)
        time.sleep(0.15)  # the processes exchange XDND messages between mouse moves
    desktop.run_xdotool("mouseup", 1)
    assert desktop.find_window("customers.csv") == window_id

    desktop.run_xdotool("windowfocus", "--sync", window_id, "key", "ctrl+q")
    assert app_process.wait(30) == 0
    assert b"Error" not in app_process.stderr.read()
