"""What every command shares: help, mistakes, terminals and pipes."""

import os
import pty
import re
import shlex
import signal

import pytest

from harness import need


def commands(traza):
    listing = traza("help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.MULTILINE)


def on_terminal(traza, *words, **options):
    """What traza writes when both of its outputs are a terminal."""
    ours, theirs = pty.openpty()
    traza(*words, stdout=theirs, stderr=theirs, **options)
    output = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    return output


def test_version(traza):
    assert re.fullmatch(r"traza \d+\.\d+\.\d+\n", traza("--version").stdout)


def test_no_command_is_wrong_usage_and_shows_help(traza):
    result = traza(status=2)
    assert (result.stdout, result.stderr) == ("", traza("--help").stdout)


def test_every_command_has_help_with_examples_that_parse(traza):
    for name in commands(traza):
        text = traza(name, "--help").stdout
        assert text == traza("help", name).stdout == traza(name, "-h").stdout
        assert text.startswith(f"Usage: traza {name} ")
        examples = re.findall(r"^  traza (.*)", text.split("Examples:")[1], re.MULTILINE)
        assert examples
        for example in examples:
            words = shlex.split(example)
            end = min([words.index(word) for word in ("--", "|", ">") if word in words] + [99])
            assert traza(*words[:end], "--help").stdout.startswith("Usage:")


def test_no_command_has_two_options_of_one_name(traza):
    for name in commands(traza):
        rows = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", traza("help", name).stdout, re.M)
        spellings = [spelling for row in rows for spelling in row if spelling]
        assert len(spellings) == len(set(spellings)), name


def test_manual_pages_format_without_a_warning(traza, tmp_path):
    traza("help", "--man", "man1")
    for page in ["traza"] + [f"traza-{name}" for name in commands(traza)]:
        result = traza.run(need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", f"man1/{page}.1")
        assert result.stderr == ""
        assert f"{page} - " in result.stdout and "--help" in result.stdout


@pytest.mark.parametrize("words, message", [
    (["hlep"], "traza: 'hlep' is not a command\nDid you mean 'traza help'?\n"),
    (["help", "hlep"], "Did you mean 'traza help'?"),
    (["zzzzzz"], "'traza help' lists the commands."),
    (["--verison"], "Did you mean --version?"),
    (["-q", "help"], "The command comes first"),
    (["help", "--mna=x"], "'help' has no option --mna\nDid you mean --man?"),
    (["\033[2J"], "'\\x1b[2J' is not a command"),
])
def test_mistakes_are_explained(traza, words, message):
    result = traza(*words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("env, coloured", [
    ({"TERM": "xterm"}, True),
    ({"TERM": "xterm", "NO_COLOR": ""}, True),
    ({"TERM": "xterm", "NO_COLOR": "1"}, False),
    ({"TERM": "dumb"}, False),
])
def test_colour_is_for_terminals_that_want_it(traza, env, coloured):
    assert ("\033[" in on_terminal(traza, "hlep", status=2, env=env)) == coloured
    assert ("\033[" in on_terminal(traza, "help", env=env)) == coloured
    assert "\033" not in traza("hlep", status=2, env=env).stderr


def test_a_closed_pipe_is_no_error(traza):
    reader, writer = os.pipe()
    os.close(reader)
    assert traza("help", stdout=writer).stderr == ""
    os.close(writer)


def test_output_that_cannot_be_written_is_an_error(traza):
    with open("/dev/full", "w") as full:
        assert "No space left" in traza("help", stdout=full, status=1).stderr
    closed = traza("help", preexec_fn=lambda: os.close(1), status=1)
    assert "cannot write to standard output" in closed.stderr


def test_a_recorded_program_gets_the_signal_state_that_traza_got(traza):
    def unusual_state():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    program = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    assert traza("record", "--", *program, preexec_fn=unusual_state).stdout == \
        traza.run(*program, preexec_fn=unusual_state).stdout


def test_a_status_line_is_erased_before_the_next_message(traza):
    output = on_terminal(traza, "record", "-a", "--duration", "1s", env={"TERM": "xterm"})
    output = output.split("\r\n", 1)[1]  # It first says what it records.
    *statuses, messages = output.split("\r\033[K")
    assert statuses and all("\n" not in status and len(status) < 80 for status in statuses)
    assert messages.endswith("\r\n")
