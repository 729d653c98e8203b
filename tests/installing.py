"""What the tests of installed trees, subprojects and packages share."""

import re
import shutil

import pytest

from harness import BUILD, ROOT, need, run

README = (ROOT / "README.md").read_text()
PROGRAM = re.search(r"```c\n(.*?)```", README, re.DOTALL)[1]
VERSION = re.search(r" version: '(.*)'", (ROOT / "meson.build").read_text())[1]


def readme_commands():
    """The README's way to a first trace: its blocks of commands up to the one that builds app.c."""
    blocks = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    last = next(number for number, block in enumerate(blocks) if "app.c" in block)
    return "".join(blocks[:last + 1])


def copy_sources(folder):
    """Copies the working tree, without what git ignores."""
    listed = run([need("git"), "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
                 cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def make_repository(folder):
    """The same as a git repository, with the branch main. Returns its URL."""
    copy_sources(folder)
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Copy"]):
        run(["git", "-c", "user.name=test", "-c", "user.email=test@example.org",
             "-c", "commit.gpgsign=false", *words], cwd=folder)
    return folder.as_uri()


def check_recorded(traza, command, program):
    """Records PROGRAM with the traza at `command`."""
    traza.run(command, "record", "--force", "-o", "trace", "--", program)
    assert [event["fields"] for event in traza.events("trace", "--filter", "rows > 100")] == \
        [{"id": 2, "rows": 200}]
    assert traza.same_as_babeltrace("trace").count(b"\n") == 6


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The build, installed and then moved."""
    folder = tmp_path_factory.mktemp("install")
    run([need("meson"), "install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "stage"])
    installed, = (folder / "stage").rglob("bin/traza")
    return installed.parent.parent.rename(folder / "moved here")
