"""Selectors and filters, as the traced program applies them."""

import os

import pytest

ALL = list(range(8))


@pytest.mark.parametrize("options, names", [
    ("-e app:tick", {"tick"}),
    ("-e app:outer", {"outer_begin", "outer_end"}),
    ("-e app:job_end -e *:alarm", {"job_end", "alarm"}),
    ("-e app:?ick,app:note", {"tick", "note"}),
    ("-x *_begin -x *_end -x app:kinds", {"tick", "alarm", "note"}),
    ("-x app:inner -e app:*er", {"outer_begin", "outer_end"}),
    ("-e app:inner -x app:inner_end", {"inner_begin"}),
])
def test_selectors(record, subject, options, names):
    trace = record(*options.split(), "--", subject, "emit", 1, "kinds", "scopes")
    assert set(trace.stats()["by_event"]) == {f"app:{name}" for name in names}
    assert "warning" not in trace.stderr


@pytest.mark.parametrize("expression, kept", [
    ("small < -2", [0, 1]),
    ("large == 0xffffffffffffffff || large < 0", [0]),
    ("odd", [1, 3, 5, 7]),
    ("odd == false && i > 3", [4, 6]),
    ("letter == 'c' || letter == \"e\"", [2, 4]),
    ("single >= 2.5", [5, 6, 7]),
    ("wide > 5.5e10", [6, 7]),
    ('sql == "SELECT*"', [0, 2, 4, 6]),
    ('sql == "(null)"', [3, 7]),
    ('part == "abc"', [2]),
    ('part != "*d*"', [0, 1, 2]),
    ("flags & 0x41", [0, 6]),
    ('state == "dead"', [0, 3, 6]),
    ("state == 1", [2, 5]),
    ("pair[0] == -2", [2]),
    ("pair[1] >= 0", [1, 3, 5, 7]),
    ("!(pair[1] == 3)", [1, 5, 7]),
    ("raw[0] == 0xf5", [5]),
    ("8 / i == 2", [3, 4]),
    ("!(absent == 1)", []),
    ("$pid == $tid && $pid > 0 && $cpu >= 0", ALL),
    ('$comm == "subj*" && $name == "app:kinds" && $level == "info"', ALL),
    ('$comm == "other"', []),
])
def test_filter_keeps_what_it_would_keep_in_print(record, subject, expression, kept):
    options = ("-e", "app:kinds", "--filter", expression)
    trace = record(*options, "--", subject, "kinds")
    assert trace.fields("app:kinds", "i") == kept and trace.stats()["lost"] == 0
    if "$cpu" not in expression:  # A trace does not have it.
        whole = record("--", subject, "kinds")
        assert [event["fields"]["i"] for event in whole.events(*options)] == kept


@pytest.mark.parametrize("expression, name", [('$level <= "warning"', "app:alarm"),
                                              ('msg == "note 2*"', "app:note")])
def test_filter_that_comes_first_is_for_all_events(record, subject, expression, name):
    assert record("--filter", expression, "--", subject, "kinds").stats()["by_event"] == {name: 1}


def test_filter_on_an_exclusion(record, subject):
    trace = record("-x", "app:tick", "--filter", "n % 2", "--", subject, "emit", 5)
    assert trace.fields("app:tick", "n") == [0, 2, 4]


def test_variables_follow_threads_children_and_names(record, subject):
    trace = record("--filter", '$pid == pid && $tid == tid && $comm == "new"', "--", subject,
                   "self", "old", "rename", "new", "sleep", 20, "self", "main", "brief", 1,
                   "child", "clone")
    assert trace.fields("app:self", "role") == ["main", "thread", "child"]


def test_cpu_is_the_one_that_runs_the_thread(record, subject):
    cpu = max(os.sched_getaffinity(0))
    trace = record("--filter", f"$cpu == {cpu}", "--", "taskset", "-c", cpu, subject, "emit", 3)
    assert trace.counts() == (3, 0)


def test_end_of_a_scope_is_kept_exactly_when_its_begin_was(record, subject):
    trace = record("--filter", "id == 1 || id == 12", "--", subject, "scopes")
    assert [(event["name"][4:], *event["fields"].values()) for event in trace.events()] == [
        ("outer_begin", 1), ("job_begin", 1), ("job_end", 1), ("outer_end",),
        ("inner_begin", 12), ("inner_end",),
    ]


@pytest.mark.parametrize("options, times", [
    ((), "once"), (("-x", "app:evaluated"), "never"), (("--filter", "before == 9"), "once"),
    (("--filter", '$level < "info"'), "never"), (("--filter", "absent"), "never"),
])
def test_fields_are_evaluated_only_for_a_selected_event(record, subject, options, times):
    assert record(*options, "--", subject, "evaluate").stdout == times + "\n"


@pytest.mark.parametrize("options, words", [
    (("-e", "app:tcik"), ("app:tcik", "app:tick")),
    (("-x", "ap:tick"), ("ap:tick", "app:tick")),
    (("-e", "app:kinds", "--filter", "smal < 0"), ("smal", "'small'")),
])
@pytest.mark.parametrize("launcher", [(), ("env",)], ids=["direct", "through_env"])
def test_misspelt_name_gets_the_nearest(record, subject, options, words, launcher):
    stderr = record(*options, "--", *launcher, subject, "emit", 1, "kinds").stderr
    assert all(word in stderr.splitlines()[0] for word in ("warning", *words))


def test_event_that_exists_but_was_not_reached_is_no_misspelling(record, subject):
    assert "warning" not in record("-e", "app:tick,app:large", "--", subject, "emit", 1).stderr
