"""`make packages`: builds the Debian and RPM packages into build-packages/, and tries them, and a
clone, in fresh Debian roots. It needs root and a Debian mirror, and is too slow for CI.

It packages the files of the working tree. If there is a ccache, every build uses its cache.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, need, run
from installing import PROGRAM, VERSION, copy_sources, make_repository, readme_commands

OUT = ROOT / "build-packages"
SLOW = 3600
SUITE = "bookworm"
CCACHE = shutil.which("ccache") and Path(run(["ccache", "-k", "cache_dir"]).stdout.strip())
ENV = {**os.environ, **({"CCACHE_DIR": str(CCACHE)} if CCACHE else {})}
OFFLINE = ["unshare", "--net", "--map-current-user"] if os.getuid() else ["unshare", "--net"]

# Each part that the command finds beside itself, or loads when it is needed.
USE = r"""
traza record -o plain -- ./app
traza print --filter 'rows > 100' plain | grep 'db:result.*rows = 200'
tar czf plain.tar.gz plain
traza print plain.tar.gz | grep -c db: | grep -x 6
traza locks -- ./contend | grep 'take_turns.*contend.c'
traza record -o lttng -- ./tracef
traza print lttng | grep 'lttng_ust_tracef:event.*answer 42'
traza export --to sqlite -o plain.db plain
lttv -m textDump -t plain | grep result
coproc VIEW { XDG_CACHE_HOME=$PWD/cache exec traza view --no-browser plain; }
trap "kill $VIEW_PID" EXIT
IFS=/ read -r _ _ host token <&"${VIEW[0]}"
exec 3<>"/dev/tcp/${host/://}"
printf 'GET /%s/page.js HTTP/1.0\r\nHost: %s\r\n\r\n' "${token%/}" "$host" >&3
head -n 1 <&3 | grep ' 200 '
"""
SOURCES = {
    "app.c": PROGRAM,
    "tracef.c": '#include <lttng/tracef.h>\nint main(void) { lttng_ust_tracef("answer %d", 42); }',
    "contend.c": """
#include <pthread.h>
#include <unistd.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *take_turns(void *unused)
{
	for (int i = 0; i < 20; i++) {
		pthread_mutex_lock(&lock);
		usleep(5000);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}
int main(void)
{
	pthread_t other;
	pthread_create(&other, NULL, take_turns, NULL);
	take_turns(NULL);
	return pthread_join(other, NULL);
}
""",
}
BUILD_OTHERS = "cc -g contend.c -o contend -pthread; cc tracef.c -o tracef -llttng-ust\n"


def fresh(name):
    shutil.rmtree(OUT / name, ignore_errors=True)
    (OUT / f"{name}.log").unlink(missing_ok=True)
    (OUT / name).mkdir(parents=True)
    return OUT / name


def logged(folder, argv, **options):
    """Runs a long command, with its output in FOLDER.log."""
    log = Path(f"{folder}.log")
    with open(log, "a") as file:
        result = run(argv, status=None, timeout=SLOW, stdout=file, stderr=file,
                     **{"env": ENV, **options})
    assert result.returncode == 0, f"{log} ends:\n{log.read_text(errors='replace')[-3000:]}"


def write_sources(folder):
    folder.mkdir(exist_ok=True)
    for name, text in SOURCES.items():
        (folder / name).write_text(text)


class Root:
    """A Debian root. Its mounts and processes are private, and end with each script."""

    def __init__(self, base, name):
        self.path = fresh(name)
        run(["cp", "-a", f"{base}/.", self.path], timeout=SLOW)
        self.home = self.path / "root"

    def run(self, script):
        (self.path / "script").write_text(f"cd\n{script}")
        (self.path / "ccache").mkdir(exist_ok=True)
        enter = f"""
            mount --bind . . && cd "$PWD"
            mount -t proc proc proc
            mount -t tmpfs tmpfs dev/shm
            {'mount --bind "$CCACHE_DIR" ccache' if CCACHE else ''}
            exec chroot . env -i HOME=/root PATH=/usr/sbin:/usr/bin CCACHE_DIR=/ccache \
                CCACHE_NOHASHDIR=1 DEBIAN_FRONTEND=noninteractive bash -ex /script"""
        logged(self.path, ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec",
                           enter], cwd=self.path)

    def install(self, *packages):
        self.run(f"apt-get -qq install --no-install-recommends {' '.join(packages)}")


@pytest.fixture(scope="module")
def base():
    if os.getuid() != 0:
        pytest.skip("debootstrap needs root")
    mirrors = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Codename: {SUITE}",
                   "Origin: Debian"]).stdout.split()
    assert mirrors, f"apt knows no mirror of Debian {SUITE}; run apt-get update"
    folder = fresh("base")
    logged(folder, ["unshare", "--mount", need("/usr/sbin/debootstrap"), "--variant=minbase",
                    SUITE, folder, mirrors[0]])
    (folder / "etc/dpkg/dpkg.cfg.d/unsafe-io").write_text("force-unsafe-io\n")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def root(base, request):
    machine = Root(base, request.node.name)
    yield machine
    shutil.rmtree(machine.path)


@pytest.fixture(scope="module")
def debs():
    folder = fresh("deb")
    source = copy_sources(folder / f"traza-{VERSION}")
    logged(folder, [*OFFLINE, need("dpkg-buildpackage"), "-rfakeroot", "-us", "-uc"], cwd=source)
    shutil.rmtree(source)
    return folder


@pytest.fixture(scope="module")
def rpms():
    folder = fresh("rpm")
    source = copy_sources(folder / f"traza-{VERSION}")
    run(["tar", "czf", f"{source}.tar.gz", "-C", folder, source.name])
    shutil.rmtree(source)
    # Debian's rpm knows nothing of what is installed.
    logged(folder, [*OFFLINE, need("rpmbuild"), "-tb", "--nodeps", "--define", f"_topdir {folder}",
                    "--define", f"_dbpath {folder}/db", f"{source}.tar.gz"])
    return {path.name.split(f"-{VERSION}")[0]: path for path in folder.glob("RPMS/*/*.rpm")}


def test_lintian_has_no_complaint(debs):
    result = run([need("lintian"), "--fail-on", "error,warning", *debs.glob("*.changes")],
                 status=None, timeout=SLOW)
    assert result.returncode == 0, result.stdout + result.stderr


def test_debs_offer_no_private_library(debs):
    package, = debs.glob("traza_*.deb")
    listed = run(["sh", "-c", 'dpkg-deb --ctrl-tarfile "$0" | tar t', package]).stdout.split()
    assert not {"./shlibs", "./symbols", "./triggers"} & set(listed)
    assert "lttng" not in run(["dpkg-deb", "--field", package, "Depends", "Provides"]).stdout
    assert "libiberty (= " in run(["dpkg-deb", "--field", package, "Built-Using"]).stdout


def test_debs_work_in_a_fresh_root(debs, root):
    write_sources(root.home)
    for package in debs.glob("*.deb"):
        shutil.copy(package, root.home)
    root.install("./traza_*.deb")
    # Before a compiler can bring them along.
    sonames = run([ROOT / "packaging/dlopened", ROOT / "src"]).stdout.split()
    root.run("".join(f"ldconfig -p | grep -F {soname}\n" for soname in sonames))
    root.install("./libtraza*[01v]_*.deb", "gcc", "pkgconf", "liblttng-ust-dev")
    root.run("cc app.c -o app $(pkg-config --cflags --libs traza)\n" + BUILD_OTHERS + USE + """
        cc /usr/share/doc/libtraza-ctf-dev/examples/ctf_read.c -o ctf_read \
            $(pkg-config --cflags --libs traza-ctf)
        ./ctf_read plain.tar.gz | grep db:result
        ldd tracef | grep liblttng-ust.so.1 | grep -v /traza/
        test -f /lib/systemd/system/traza-flight.service
        test -z "$(find /etc/systemd -name 'traza*')"
        apt-get -qq purge traza 'libtraza*'
        test -z "$(find /usr /etc /var/lib -name '*traza*')"
    """)


def test_rpms_offer_no_private_library_and_need_what_they_load(rpms):
    def ask(name, what):
        return run(["rpm", "--dbpath", OUT / "rpm/db", "-qp", what, rpms[name]]).stdout

    assert set(rpms) >= {"traza", "libtraza", "libtraza-devel", "libtraza-ctf",
                         "libtraza-ctf-devel"}
    assert ".so" not in ask("traza", "--provides")
    assert not re.search("lttng|libtraza", ask("traza", "--requires"))
    for soname in run([ROOT / "packaging/dlopened", ROOT / "src"]).stdout.split():
        assert soname in ask("traza", "--requires")
    assert "libtraza.so.1" in ask("libtraza", "--provides")


def test_rpms_work_when_unpacked(rpms, traza):
    for package in rpms.values():
        traza.run("sh", "-c", 'rpm2archive - <"$0" | tar xz', package)
    write_sources(traza.folder)
    description, = traza.folder.rglob("traza.pc")
    traza.run("bash", "-exc", "cc app.c -o app $(pkg-config --cflags --libs traza)\n" +
              BUILD_OTHERS + USE, timeout=SLOW,
              env={"PATH": f"{traza.folder}/usr/bin:{os.environ['PATH']}",
                   "PKG_CONFIG_PATH": str(description.parent),
                   "LD_LIBRARY_PATH": str(description.parent.parent)})


def test_a_clone_works_by_the_readme(root):
    """All of the README's commands but `make test`, which is CI's."""
    make_repository(root.path / "srv/traza")
    root.install("git", "make", "ccache" if CCACHE else "")
    root.run("git clone file:///srv/traza")
    write_sources(root.home / "traza")
    commands = re.sub(r"(?m)^make test\b.*", "", readme_commands())
    root.run("cd traza\n" + commands + BUILD_OTHERS + USE)
