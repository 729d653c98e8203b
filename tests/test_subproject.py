"""Another project takes libtraza from a git URL, in the ways that docs/installing.md shows."""

import json
import re
import shlex

import pytest

from harness import BUILD, LIBRARY, ROOT, need
from installing import PROGRAM, check_recorded, make_repository

PAGE = (ROOT / "docs/installing.md").read_text()
NO_LIBRARIES = {"PKG_CONFIG": "false"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("git") / "traza")


def shown(language, word, url):
    block, = (block for block in re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)
              if word in block)
    return block.replace("https://example.org/traza.git", url)


def needed(traza, file):
    listed = traza.run("readelf", "-d", file).stdout
    return {name for name in re.findall(r"NEEDED.*\[(.*)\]", listed) if not name.startswith("ld-")}


def exported(traza, library):
    lines = traza.run("nm", "-D", "--defined-only", library).stdout.splitlines()
    flags = re.findall(r"(?:SONAME|FLAGS_1).*", traza.run("readelf", "-d", library).stdout)
    return sorted(line.split()[-1] for line in lines), flags


def compiled(build, target):
    """Each source of a target, with the flags that change what it means."""
    return {re.sub(r".*/src/", "", entry["file"]):
            {word for word in shlex.split(entry["command"])
             if re.match("-[DUmf]|-std", word) and not word.startswith("-fdiagnostics")}
            for entry in json.loads((build / "compile_commands.json").read_text())
            if target in entry["command"]}


def test_a_meson_project_takes_it_as_a_subproject(traza, url, tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM)
    (tmp_path / "meson.build").write_text("project('app', 'c')\n" + shown("meson", "app", url))
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/traza.wrap").write_text(shown("ini", "wrap-git", url))

    log = traza.run(need("meson"), "setup", "out", env=NO_LIBRARIES).stdout
    assert re.findall(r"ependency (?!threads|traza)\S+ found", log) == []
    traza.run("ninja", "-C", "out", timeout=300)
    library, = tmp_path.glob("out/**/libtraza.so.1")
    assert needed(traza, library) == {"libc.so.6"}
    check_recorded(traza, traza.path, "out/app")

    traza.run("meson", "configure", "out", "-Dtraza:default_library=static", env=NO_LIBRARIES)
    traza.run("ninja", "-C", "out", timeout=300, env=NO_LIBRARIES)
    assert needed(traza, "out/app") == {"libc.so.6"}
    check_recorded(traza, traza.path, "out/app")


def test_a_cmake_project_fetches_it_and_builds_what_meson_does(traza, url, tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.14)\nproject(app C)\nadd_executable(app app.c)\n" +
        shown("cmake", "FetchContent", url) +
        "add_executable(alone app.c)\ntarget_link_libraries(alone PRIVATE Traza::traza_static)\n")
    (tmp_path / "meson").symlink_to(need("false"))
    env = {**NO_LIBRARIES, "PATH": f"{tmp_path}:{traza.env['PATH']}"}

    traza.run(need("cmake"), "-G", "Ninja", "-B", "out", "-DCMAKE_BUILD_TYPE=Debug",
              "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", env=env, timeout=300)
    traza.run("cmake", "--build", "out", env=env, timeout=300)
    library, = tmp_path.glob("out/**/libtraza.so.1")
    assert needed(traza, library) == needed(traza, "out/alone") == {"libc.so.6"}
    for program in ("out/app", "out/alone"):
        check_recorded(traza, traza.path, program)

    assert exported(traza, library) == exported(traza, LIBRARY / "libtraza.so")
    assert compiled(tmp_path / "out", "traza_objects") == compiled(BUILD, "/libtraza.a.p/") != {}
