"""Drives a stock GDB that is connected to `traza gdbserver`, and speaks to the server directly."""

import os
import re
import select
import shlex
import subprocess

import harness
from recording import PROGRAMS, Talk

SOURCES = PROGRAMS / "markers"
END = "<end of output>"
MARKER = re.compile(r"^\d+ +(\S+) +[yn] +(0x[0-9a-f]+)", re.M)


def line_of(tag, file="app.c"):
    """FILE:LINE of the line that ends with the comment `tag`."""
    lines = (SOURCES / file).read_text().splitlines()
    number, = [n for n, line in enumerate(lines, 1) if line.endswith(f"/* {tag} */")]
    return f"{file}:{number}"


def read_until(file, done):
    data, fd = b"", file.fileno()
    while not done(data):
        assert select.select([fd], [], [], harness.TIMEOUT)[0], f"no more came after {data}"
        more = os.read(fd, 65536)
        assert more, f"the output has ended after {data}"
        data += more
    return data


class App(Talk):
    """A running programs/markers/app.c."""

    def __init__(self, traza, *argv, **options):
        super().__init__(traza.start_program(*argv, stdin=subprocess.PIPE, **options))
        self.expect("done")

    def do(self, command):
        self.process.stdin.write(command + "\n")
        self.process.stdin.flush()
        self.expect("done")


class Gdb:
    """gdb("COMMAND", ...) gives what GDB prints for those commands, errors included."""

    def __init__(self, traza, app, *words, **options):
        self.app = app
        self.process = traza.start_program(
            harness.need("gdb"), "-q", "-nx", "-iex", "set prompt", "-iex", "set width 0",
            "-iex", "set height 0", "-iex", "set confirm off", "-iex", "set debuginfod enabled off",
            "-iex", "set debug-file-directory", "-iex", "set print elements unlimited", *words,
            stdin=subprocess.PIPE, stderr=subprocess.STDOUT, text=False, **options)
        self.greeting = self(f"target remote | exec {shlex.quote(str(traza.path))} "
                             f"gdbserver -p {app.pid}")

    def send(self, *commands):
        self.process.stdin.write("".join(line + "\n" for line in commands).encode())
        self.process.stdin.flush()

    def wait_for(self, text):
        data = read_until(self.process.stdout, lambda data: text.encode() in data)
        return data.decode(errors="replace")

    def __call__(self, *commands):
        self.send(*commands, f"echo {END}\\n")
        return self.wait_for(END + "\n").replace(END + "\n", "")

    def markers(self):
        found = MARKER.findall(self("info static-tracepoint-markers"))
        return [(name, int(address, 16)) for name, address in found]

    def trace(self, *locations):
        for location in locations:
            assert "Tracepoint" in self(f"trace {location}", "actions", "collect $_sdata", "end")

    def run(self, *commands):
        """Records what the program does for `commands`, and returns what `tstart` said."""
        said = self("tstart")
        assert "error" not in said, said
        for command in commands:
            self.app.do(command)
        assert "error" not in self("tstop")
        return said

    def count(self):
        return int(re.search(r"(?:Collected|Buffer contains) (\d+) trace", self("tstatus"))[1])

    def frame(self, *commands):
        """After `commands`: the frame's tracepoint, event and fields by `tdump`, or None."""
        text = self(*commands, "tdump")
        found = re.search(r'tracepoint (\d+), trace frame \d+:\n\$_sdata = "\[[\d:.]+\] (\S+): '
                          r'\{ pid = \d+, tid = \d+, comm = \S+ \}(?:, \{ ?(.*?) \})?"\n', text)
        if "failed to find" in text or "No current trace frame" in text:
            return None
        assert found, text
        return int(found[1]), found[2], (found[3] or "").replace('\\"', '"')

    def frames(self):
        return [self.frame(f"tfind {number}") for number in range(self.count())]

    def quit(self):
        self.process.communicate(b"quit\n", harness.TIMEOUT)


class Wire:
    """wire(REQUEST) gives the server's reply. What it printed before is added to `said`."""

    def __init__(self, traza, app):
        self.process = traza.start("gdbserver", "-p", app.pid, stdin=subprocess.PIPE, text=False)
        self.said = ""

    def exchange(self, data, done):
        self.process.stdin.write(data)
        self.process.stdin.flush()
        return read_until(self.process.stdout, done)

    @staticmethod
    def framed(request):
        return b"$%s#%02x" % (request, sum(request) % 256)

    def __call__(self, request):
        data = self.exchange(self.framed(request.encode()),
                             re.compile(rb"\$(?!O[0-9a-f]*#)[^#]*#..$").search)
        *outputs, reply = re.findall(rb"\$([^#]*)#", data)
        self.said += "".join(bytes.fromhex(output[1:].decode()).decode() for output in outputs)
        return reply.decode("latin-1")

    def start(self):
        """Starts a run at the first marker."""
        address = self("qTfSTM")[1:].split(":")[0]
        for request in ("QTinit", f"QTDP:1:{address}:E:0:0", "QTStart"):
            assert self(request) == "OK", self.said
