"""Completion: what traza answers, and what the Tab key then does in bash, zsh and fish."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest

from harness import TIMEOUT, TRAZA, need, run
from installing import PROGRAM
from kernel_recording import need_kernel

SCOPE = ["db:query", "db:query_begin", "db:query_end"]
EVENTS = [*SCOPE, "db:result"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, build_once):
    """It has a program, a trace of it, and files with names that a shell would split."""
    path = tmp_path_factory.mktemp("completion")
    shutil.copy(build_once(PROGRAM), path / "app")
    run([TRAZA, "record", "--", "./app"], cwd=path,
        env={"TRAZA_RUNTIME_DIR": str(tmp_path_factory.mktemp("runtime") / "run")})
    (path / "my folder").mkdir()
    (path / "my file").touch()
    return path


def answer(traza, line, **options):
    """The words and the last line. The cursor is at the ^ in the line."""
    words = ["traza", *line.split()]
    cursor, = (number for number, word in enumerate(words) if "^" in word)
    words[cursor] = words[cursor].replace("^", "")
    result = traza("help", "--complete", cursor, "--", *words, **options)
    *offers, last = result.stdout.splitlines()
    assert result.stderr == ""
    return sorted({offer.split("\t")[0] for offer in offers}), last


@pytest.mark.parametrize("line, words, last", [
    ("reco^", ["record", "recover"], ":"),
    ("--v^", ["--version"], ":"),
    ("help sn^", ["snapshot"], ":"),
    ("record --fu^", ["--full"], ":"),
    ("record --full ^", ["drop", "overwrite", "wait"], ":"),
    ("print --format=j^", ["--format=json"], ":"),
    ("record -ko ^", [], ":folders"),
    ("record --buffer ^", [], ":"),
    ("record ^", [], ":"),
    ("record -k -- ./app --fu^", [], ":command 4"),
    ("print ^", [], ":files"),
    ("print -- -^", [], ":files"),
    ("export --to ctf ^", [], ":files"),
    ("locks ^", [], ":files"),
    ("report s^", ["sched", "syscalls"], ":"),
    ("report --top 3 cpu s^", [], ":files"),
    ("print -e ^", EVENTS, ":"),
    ("print -e db:result,db:q^", [f"db:result,{name}" for name in SCOPE], ":"),
    ("print -e ^ /dev/null", [], ":"),
    ("record -e ^", [], ":"),
    ("record -x ^ -- ./app", EVENTS, ":"),
    ("list app -e db:r^", ["db:result"], ":"),
    ("why ^", ["db:query"], ":"),
    ("latency ^", EVENTS, ":"),
    ("latency db:query_begin ^", EVENTS, ":files"),
    ("latency db:query_begin db:query_end ^", [], ":files"),
])
def test_answers(traza, folder, line, words, last):
    assert answer(traza, line, cwd=folder) == (words, last)
    assert os.listdir(traza.runtime) == []


def test_every_option_of_every_command_is_offered(traza):
    commands, _ = answer(traza, "^")
    assert "record" in commands
    for command in commands:
        shown = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", traza("help", command).stdout, re.M)
        assert set(answer(traza, f"{command} -^")[0]) - {"--"} == \
            {name for pair in shown for name in pair if name}


def test_recordings_and_processes_are_offered(traza, box, build):
    box.start("--buffer", "1M")
    assert answer(traza, "stop ^") == answer(traza, "enable b^") == (["box"], ":")
    assert answer(traza, "recover ^") == (["box"], ":files")
    assert answer(traza, "start ^") == answer(traza, "enable x -c ^") == ([], ":")

    waiting = traza.start_program(build(
        "#include <stdio.h>\n#include <traza.h>\n"
        'int main(void) { traza_event(app, up); puts(""); fflush(stdout); return getchar(); }'),
        stdin=subprocess.PIPE)
    waiting.stdout.readline()
    assert str(waiting.pid) in answer(traza, "record -p ^")[0]
    assert answer(traza, f"record -e ^ -p {waiting.pid}") == (["app:up"], ":")


def test_kernel_events_are_offered(traza):
    need_kernel()
    assert answer(traza, "record -e kernel:sched_swi^") == (["kernel:sched_switch"], ":")


def test_a_name_that_a_shell_would_act_on_is_not_offered(traza, folder):
    shutil.copytree(next(folder.glob("trace-*")), traza.folder / "t")
    metadata = traza.folder / "t/user/metadata"
    metadata.write_text(metadata.read_text().replace('"db:result"', '"db:$(date) *"'))
    assert "db:$(date) *" in traza("list", "t").stdout
    assert answer(traza, "print t -e ^") == (SCOPE, ":")


@pytest.mark.parametrize("cursor", [0, 3])
def test_a_cursor_outside_the_line_is_refused(traza, cursor):
    assert "no word" in traza("help", "--complete", cursor, "--", "traza", "print", status=2).stderr


# Each binds Ctrl-T to show the line and clear it, and finds the script where it is installed.
SHOW = "printf '<<%s>>\\n'"
BASH = (f"""bind -x '"\\C-t": show'; show() {{ {SHOW} "$READLINE_LINE"; READLINE_LINE=; }}; """)
SHELLS = {
    "bash": (["bash", "--norc"], BASH + ". /usr/share/bash-completion/bash_completion"),
    "bare bash": (["bash", "--norc"],
                  BASH + '. "$XDG_DATA_DIRS/bash-completion/completions/traza"'),
    "zsh": (["zsh", "-f"],
            'fpath+=("$XDG_DATA_DIRS/zsh/site-functions"); autoload compinit; compinit -uD; '
            f'show() {{ {SHOW} "$BUFFER"; BUFFER=; }}; zle -N show; bindkey -e; bindkey ^T show'),
    "fish": (["fish", "--no-config"],
             'set fish_complete_path "$XDG_DATA_DIRS/fish/vendor_completions.d"; '
             f"function show; {SHOW} (commandline); commandline ''; end; bind \\ct show"),
}
LEFT = "\x02"
TYPED = [
    ("traza snap\t", "traza snapshot"),
    ("traza record --wait-\t", "traza record --wait-all"),
    ("traza record --full ov\t", "traza record --full overwrite"),
    ("traza print --format=j\t", "traza print --format=json"),
    ("traza record -o my\t", "traza record -o 'my folder/'"),
    ("traza record --output=my\t", "traza record --output='my folder/'"),
    ("traza print my\\ fi\t", "traza print 'my file'"),
    ("traza print -e db:r\t", "traza print -e db:result"),
    ("traza print -e 'db:query,db:r\t", "traza print -e db:query,db:result"),
    ("traza print --event=db:r\t", "traza print --event=db:result"),
    ("traza record -e db:r -- ./app" + LEFT * 9 + "\t", "traza record -e db:result -- ./app"),
    ("traza stop b\t", "traza stop box"),
    ("traza record -e a:b -- sha256s\t", "traza record -e a:b -- sha256sum"),
    ("traza record -- ./ap\t", "traza record -- ./app"),
    ("traza record -- ./app my\\ fi\t", "traza record -- ./app 'my file'"),
]


def read_shown(terminal):
    text = b""
    while not (match := re.search(rb"<<([^%>]*)>>", text)):
        assert select.select([terminal], [], [], TIMEOUT)[0], f"the shell is silent after {text}"
        text += os.read(terminal, 4096)
    return match[1].decode()


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key(traza, prefix, folder, box, shell):
    (command, *flags), setup = SHELLS[shell]
    box.start("--buffer", "1M")
    terminal, theirs = pty.openpty()
    traza.start_program(
        "sh", "-c", 'exec "$@" <>"$0"', os.ttyname(theirs), need(command), *flags, "-i",
        stdout=theirs, stderr=theirs, cwd=folder,
        env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "XDG_DATA_DIRS": str(prefix / "share"),
             "HOME": str(traza.folder), "TERM": "vt100"})
    try:
        os.write(terminal, f"{setup}; {SHOW} ready\n".encode())
        assert read_shown(terminal) == "ready"
        for keys, line in TYPED:
            if shell == "fish" and LEFT in keys:  # It hides what follows the cursor.
                continue
            os.write(terminal, f"{keys}\x14".encode())
            assert shlex.split(read_shown(terminal)) == shlex.split(line), keys
    finally:
        os.close(terminal)
        os.close(theirs)
