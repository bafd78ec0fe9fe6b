"""A pseudo-terminal, seen from the side of the person who types."""
import fcntl
import os
import re
import select
import struct
import termios

from .processes import wait_until


class Terminal:
    def __init__(self, rows, columns):
        self.master, self.slave = os.openpty()
        self.process = None
        self.received = b""
        self.matched = 0
        self.resize(rows, columns)

    def __del__(self):
        self.hang_up()
        os.close(self.slave)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.slave)

    def send(self, keys):
        os.write(self.master, keys.encode() if isinstance(keys, str) else keys)

    @property
    def output(self):
        """Everything shown so far."""
        poller = select.poll()
        if self.master is not None:
            poller.register(self.master, select.POLLIN)
        for _ in range(1000):
            if not poller.poll(0):
                break
            self.received += os.read(self.master, 65536)
        return self.received.decode(errors="replace")

    def expect(self, pattern, timeout=20):
        """Waits for a regular expression after the last match, and returns the new match."""
        try:
            match = wait_until(lambda: re.compile(pattern).search(self.output, self.matched), timeout)
        except AssertionError:
            raise AssertionError(f"no {pattern!r} in {self.output[self.matched:]!r}") from None
        self.matched = match.end()
        return match

    def wait(self, timeout=20):
        """Reads until the process ends, and returns its returncode."""
        try:
            wait_until(lambda: (self.output, self.process.poll())[1] is not None, timeout)
        except AssertionError:
            raise AssertionError(f"still running after {self.output!r}") from None
        return self.process.returncode
