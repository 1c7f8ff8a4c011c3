"""The status bar: the running job's title, progress and cancel button."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar, QWidget

from engine.core.translation import _
from gui.state.document import Document
from gui.widgets.controls import create_button, create_label, with_accessible_name

POLL_INTERVAL_MS, MESSAGE_TIMEOUT_MS = 100, 8000


class JobStatusBar(QStatusBar):
    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__(window, sizeGripEnabled=False)
        self._document, self._job_key = document, ""
        self._title_label = create_label(role="muted", word_wrap=False)
        self.progress_bar = with_accessible_name(QProgressBar(textVisible=False), _("Progress"))
        self.progress_bar.setFixedSize(160, 8)
        self.stop_button = create_button("", self.stop_job, "link")
        self.setContentsMargins(8, 0, 10, 0)
        for widget in (self._title_label, self.progress_bar, self.stop_button):
            self.addPermanentWidget(widget)
        # Measured only now, since the style sheet applies to the descendants of `window`.
        self.setMinimumHeight(self.stop_button.sizeHint().height() + 8)
        self._poll_timer = QTimer(self, interval=POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._update_progress)
        document.runner.jobs_changed.connect(self._update_progress)
        document.status_message_posted.connect(self._show_message)
        self._update_progress()

    def _show_message(self, message: str) -> None:
        self.showMessage(message, MESSAGE_TIMEOUT_MS)

    def stop_job(self) -> None:
        if self._job_key == "fit":
            self._document.stop_fit()
        else:
            self._document.runner.cancel(self._job_key)

    def _update_progress(self) -> None:
        jobs = {job_key: job for job_key, job in self._document.runner.jobs.items() if job.title}
        # Show the newest job, giving the background stability job the lowest priority.
        self._job_key = max(reversed(jobs), key=lambda job_key: job_key != "stability", default="")
        for widget in (self._title_label, self.progress_bar, self.stop_button):
            widget.setVisible(bool(jobs))
        if not jobs:
            self._poll_timer.stop()
            return
        job = jobs[self._job_key]
        self._title_label.setText(job.title)
        # Otherwise each setter repaints the whole window at once, before its pending layout.
        self.progress_bar.setUpdatesEnabled(False)
        self.progress_bar.setMaximum(100 if job.progress_fraction >= 0 else 0)
        self.progress_bar.setValue(round(100 * job.progress_fraction))
        self.progress_bar.setUpdatesEnabled(True)
        self.stop_button.setText(_("Stop") if self._job_key == "fit" else _("Cancel"))
        self._poll_timer.start()
