"""Runs `harness` as a person at a terminal would."""

import contextlib
import fcntl
import os
import pty
import termios
import threading

from driver import DEADLINE, eventually


class Terminal:
    """A pseudo-terminal, with all that was shown on it."""

    def __init__(self, is_read=True):
        self.master, self.slave = pty.openpty()
        self.name = os.ttyname(self.slave)
        self.bytes = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        if is_read:
            self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self.master, 4096):
                self.bytes += chunk

    def run(self, harness, *args, command="run", streams=("stdin", "stderr"), **options):
        process = harness.start(
            command,
            *args,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
            **dict.fromkeys(streams, self.slave),
            **options,
        )
        os.close(self.slave)
        return process

    def wait_for(self, text):
        eventually(lambda: text.encode() in self.bytes)

    def type(self, text):
        os.write(self.master, text.encode())

    def screen(self):
        """All that was shown, once the program has exited."""
        self._reader.join(DEADLINE)
        return self.bytes.decode()
