"""A QEMU guest with Debian's cloud kernel, for what must not be done on this machine: tracing
the whole system, kprobes, interrupts and block I/O.

It has busybox, `traza`, three CPUs of a possible four, loopback, and a disk /dev/vda with ext4 at
/disk. Scripts run as root, and tracefs is not mounted. It is emulated, and some 20 times as slow.
"""

import fcntl
import io
import platform
import re
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TRAZA, end_group, need, run, start

KERNEL = BUILD / "guest"
BOOT_SECONDS = 300
# With a thread for each CPU, QEMU 7.2 can keep translated code that another CPU has changed. The
# kernel then traps for ever on the breakpoint that it used to switch a tracepoint on or off.
ACCELERATOR = "tcg,thread=single"
COMMANDS = "traza lttctl ltt-armall ltt-disarmall lttv lttv-gui"
LOADED_WHEN_NEEDED = [Path("/usr/lib/x86_64-linux-gnu/libdw.so.1")]
ACCOUNTS = {"etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n",
            "etc/group": "root:x:0:\nnogroup:x:65534:\n"}


def libraries_of(files):
    listed = run(["ldd", *files], status=None).stdout if files else ""
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listed)}


def fetch_kernel():
    need("apt-get")
    with open(BUILD / "guest.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run([ROOT / "scripts/fetch-guest-kernel", KERNEL], timeout=600)


def initramfs(files):
    """A cpio archive of {name: bytes}, all executable, with the folders that lead to them."""
    folders = sorted({str(parent) for name in files for parent in Path(name).parents} - {"."})
    entries = [(name, 0o40755, b"") for name in folders]
    entries += [(name, 0o100755, data) for name, data in files.items()]
    archive = bytearray()
    for number, (name, mode, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")], 1):
        header = [number, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name.encode()) + 1, 0]
        for part in (f"070701{''.join(f'{n:08x}' for n in header)}{name}\0".encode(), data):
            archive += part + bytes(-(len(archive) + len(part)) % 4)
    return archive


def add_text(archive, name, text):
    data = text.encode()
    entry = tarfile.TarInfo(name)
    entry.size = len(data)
    archive.addfile(entry, io.BytesIO(data))


class Guest:
    """It boots at the first script, and is kept for later ones: leave it as you found it."""

    def __init__(self, folder):
        self.folder = folder
        self.qemu = None
        self.present = set()

    def _first_files(self):
        busybox = Path(need("busybox"))
        built = [TRAZA, *(path for folder in ("tracer", "preload")
                          for path in (TRAZA.parent.parent / folder).glob("*.so*")
                          if path.is_file())]
        self.present = {*built, *LOADED_WHEN_NEEDED}
        self.present |= libraries_of([busybox, *self.present])
        return {**{str(path)[1:]: path.read_bytes() for path in self.present},
                **{f"modules/{path.name}": path.read_bytes() for path in KERNEL.glob("*.ko")},
                **{name: text.encode() for name, text in ACCOUNTS.items()},
                "bin/busybox": busybox.read_bytes(),
                "init": (ROOT / "tests/programs/guest_init").read_bytes()}

    def _boot(self):
        if platform.machine() != "x86_64":
            pytest.skip("the guest runs this machine's programs, and is x86-64")
        qemu = need("qemu-system-x86_64")
        fetch_kernel()
        (self.folder / "initrd").write_bytes(initramfs(self._first_files()))
        run([need("/sbin/mkfs.ext4"), "-qF", "-E", "lazy_itable_init=0", self.folder / "disk",
             "128M"])
        self.link, theirs = socket.socketpair()
        with theirs:
            self.qemu = start(
                [qemu, "-accel", ACCELERATOR, "-cpu", "max,la57=off", "-smp", "3,maxcpus=4",
                 "-m", "1536", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                 "-kernel", KERNEL / "vmlinuz", "-initrd", "initrd", "-serial", "file:console",
                 "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check "
                            "cryptomgr.notests rdinit=/bin/busybox -- sh /init",
                 "-drive", "file=disk,format=raw,if=virtio,cache=unsafe",
                 "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=link,nr=1",
                 "-chardev", f"socket,id=link,fd={theirs.fileno()}"],
                cwd=self.folder, pass_fds=[theirs.fileno()], stdout=None, stderr=None)
        self.answers = self.link.makefile("rb")
        self.link.settimeout(BOOT_SECONDS)
        assert self.answers.readline() == b"ready\n", "the guest did not boot"
        self._exchange(f"""mkdir -p /usr/local/bin
                           for name in {COMMANDS}; do ln -s {TRAZA} /usr/local/bin/$name; done""",
                       [], [])

    def _exchange(self, script, files, install):
        job = io.BytesIO()
        absent = {*install, *libraries_of([*files, *install])} - self.present
        self.present |= absent
        with tarfile.open(fileobj=job, mode="w", dereference=True,
                          format=tarfile.GNU_FORMAT) as archive:
            for path in absent:
                archive.add(path)
            for path in files:
                archive.add(path, f"job/work/{path.name}")
            add_text(archive, "job/script", script)
            add_text(archive, "job/given", "".join(f"/job/work/{path.name}\0" for path in files))
        self.link.sendall(b"%d\n" % job.tell() + job.getvalue())
        size = self.answers.readline()
        assert size, "the guest has ended"
        return self.answers.read(int(size))

    def run(self, script, files=(), install=(), status=0, timeout=240):
        """Runs `sh -e` on the script, in a new folder that holds `files`.

        `install` names files and folders to have at the paths that they have here. Programs get
        their libraries. The result has returncode, stdout, stderr, and `folder`: a copy of what
        the script left in its own.
        """
        try:
            if not self.qemu:
                self._boot()
            self.link.settimeout(timeout)
            answer = self._exchange(script, [*map(Path, files)], [*map(Path, install)])
        except Exception as error:
            self.end()
            console = self.folder / "console"
            pytest.fail(f"{error}\n{console.read_text() if console.exists() else ''}")
        job = Path(tempfile.mkdtemp(dir=self.folder))
        run(["tar", "-x", "--no-same-owner", "--warning=no-timestamp", "-C", job], input=answer,
            text=False)
        stdout, stderr = ((job / name).read_text(errors="replace") for name in ("stdout", "stderr"))
        result = subprocess.CompletedProcess(script, int((job / "status").read_text()), stdout,
                                             stderr)
        result.folder = job / "work"
        assert status in (None, result.returncode), \
            f"the script ended with {result.returncode}, not {status}:\n{stdout}\n{stderr}"
        return result

    def end(self):
        """The next script gets a guest that has just booted."""
        if self.qemu:
            end_group(self.qemu)
            self.answers.close()
            self.link.close()
        self.qemu = None


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    machine = Guest(tmp_path_factory.mktemp("guest"))
    yield machine
    machine.end()
