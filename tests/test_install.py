"""An installed tree works after it is moved, for programs built with pkg-config and CMake."""

import os
import re
import shlex
from pathlib import Path

import pytest

from harness import ROOT, need
from installing import PROGRAM, check_recorded

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.13)
project(app C)
find_package({package} 0.1 REQUIRED)
find_package({package} REQUIRED)
add_executable(app app.c)
target_link_libraries(app PRIVATE {target})
"""


def loaded_library(traza, program):
    match = re.search(r"libtraza\S* => (.*) \(", traza.run("ldd", program).stdout)
    return match and Path(match[1]).resolve()


def flags_for(traza, prefix, *words):
    description, = prefix.rglob("traza.pc")
    return shlex.split(traza.run(need("pkg-config"), "--cflags", "--libs", *words,
                                 env={"PKG_CONFIG_PATH": str(description.parent)}).stdout)


@pytest.mark.parametrize("static", [False, True])
def test_a_program_built_with_pkg_config_reads_traces(traza, prefix, tmp_path, static):
    flags = flags_for(traza, prefix, "traza-ctf", *["--static"] * static)
    for name in ("ctf_write", "ctf_read"):
        traza.run("cc", ROOT / f"examples/{name}.c", "-o", name,
                  *["-Wl,-Bstatic"] * static, *flags, "-Wl,-Bdynamic")
    traza.run("./ctf_write", "trace")
    assert traza.run("./ctf_read", "trace").stdout != ""
    assert (loaded_library(traza, "./ctf_read") is None) == static


def test_a_program_built_with_pkg_config_is_recorded(traza, prefix, tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM)
    traza.run("cc", "app.c", "-o", "app", *flags_for(traza, prefix, "traza"))
    assert prefix in loaded_library(traza, "./app").parents
    check_recorded(traza, prefix / "bin/traza", "./app")


@pytest.mark.parametrize("package, target", [("Traza", "Traza::traza"),
                                             ("traza", "Traza::traza_static")])
def test_a_program_built_with_cmake_is_recorded(traza, prefix, tmp_path, package, target):
    (tmp_path / "app.c").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT.format(package=package, target=target))
    traza.run(need("cmake"), "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    traza.run("cmake", "--build", "out")
    library = loaded_library(traza, "out/app")
    assert library is None if target.endswith("static") else prefix in library.parents
    check_recorded(traza, prefix / "bin/traza", "out/app")


def test_manual_pages_are_installed(prefix):
    assert {"traza.1", "traza-record.1", "traza-print.1"} <= \
        set(os.listdir(prefix / "share/man/man1"))


def test_the_library_alone_needs_no_other(traza, tmp_path):
    traza.run(need("meson"), "setup", "out", ROOT, "-Dlibrary_only=true", "-Doptimization=0",
              f"--prefix={tmp_path}/prefix", env={"PKG_CONFIG": "false"})
    assert re.findall(r"^Run-time dependency (?!threads)\S+",
                      (tmp_path / "out/meson-logs/meson-log.txt").read_text(), re.MULTILINE) == []
    traza.run("meson", "install", "-C", "out", timeout=180)
    for file in ["include/traza.h", "lib/libtraza.so", "lib/libtraza.a", "lib/pkgconfig/traza.pc"]:
        assert (tmp_path / "prefix" / file).exists()
    assert not (tmp_path / "prefix/bin").exists()
