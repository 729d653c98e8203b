"""debian/ and the RPM spec keep up with the build. `make packages` tries the packages."""

import re
from fnmatch import fnmatch

import pytest

from harness import ROOT, need, run
from installing import VERSION

CONTROL = (ROOT / "debian/control").read_text()
SPEC = ROOT / "packaging/traza.spec"
BUILD_PACKAGES = re.findall(r"^build\s+(\S+)\s+(\S+)", (ROOT / "scripts/packages.txt").read_text(),
                            re.MULTILINE)


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    """With its macros expanded, for a prefix like that of the build."""
    return run([need("rpmspec"), "--parse", "--define", "_libdir /usr/lib", SPEC],
               env={"HOME": str(tmp_path_factory.mktemp("home"))}).stdout


def test_the_versions_agree(spec):
    assert (ROOT / "debian/changelog").read_text().startswith(f"traza ({VERSION}) ")
    assert re.search(r"^Version:\s+(.*)", spec, re.MULTILINE)[1] == VERSION


def test_what_the_build_needs_is_depended_on(spec):
    depends = re.search(r"^Build-Depends:\n((?: .*\n)+)", CONTROL, re.MULTILINE)[1]
    essential = {"gcc", "libc6-dev"}
    assert {name for name, _ in BUILD_PACKAGES} - essential <= \
        set(re.findall(r"^ ([^\s,]+)", depends, re.MULTILINE))
    assert {probe.split(":")[1] for _, probe in BUILD_PACKAGES if probe.startswith("library:")} <= \
        set(re.findall(r"^BuildRequires:\s+pkgconfig\((.*)\)", spec, re.MULTILINE))


def test_what_is_loaded_with_dlopen_is_depended_on(spec):
    """debian/rules asks packaging/dlopened itself."""
    named = {name for path in (ROOT / "src").rglob("*.c") if "dlopen(" in path.read_text()
             for name in re.findall(r'"(lib[\w-]+\.so\.\d+)"', path.read_text())}
    sonames = set(run([ROOT / "packaging/dlopened", ROOT / "src"]).stdout.split())
    assert sonames == named - {"libc.so.6", "libm.so.6"} != set()
    assert sonames == set(re.findall(r"^Requires:\s+(\S+\.so\.\d+)", spec.split("%package")[0],
                                     re.MULTILINE))


def test_every_installed_file_is_in_a_package(prefix, spec):
    debian = [line.replace("${DEB_HOST_MULTIARCH}/", "").replace("lib/*/", "lib/")
              for path in (ROOT / "debian").glob("*.install") for line in path.read_text().split()]
    debian.append("usr/lib/systemd/system/traza-flight.service")  # debian/rules moves it.
    rpm = re.findall(r"^/(usr/\S+?)/?$", spec, re.MULTILINE)
    files = [f"usr/{path.relative_to(prefix)}" for path in prefix.rglob("*") if not path.is_dir()]
    for patterns in (debian, rpm):
        assert [file for file in files if not any(
            fnmatch(file, pattern) or fnmatch(file, pattern + "/*") for pattern in patterns)] == []
