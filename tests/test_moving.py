"""Every Traza form of docs/moving.md parses. Those that need no kernel run, in the page's order."""

import json
import re
import shlex

import harness

PAGE = (harness.ROOT / "docs/moving.md").read_text().split("## What Traza does not do")[0]
FORMS = [shlex.split(form.replace("PID", "1")) for row in re.findall(r"^\|.*", PAGE, re.M)
         for form in re.findall(r"`traza ([^`]*)`", row)]
ONLY_PARSED = re.compile(r"kernel|probe:|syscall:|-k\b|-p 1|NAME|^view")


def test_every_form_parses(traza):
    assert len(FORMS) > 55
    for form in FORMS:
        traza(*form[:form.index("--") if "--" in form else None], "--help")


def test_the_forms_for_programs_run(traza, build):
    build("""
        #include <pthread.h>
        #include <traza.h>
        int main(void)
        {
            static pthread_mutex_t lock;
            int rows = 200;

            traza_scope(db, commit);
            pthread_mutex_lock(&lock);
            traza_event(db, query, rows);
            pthread_mutex_unlock(&lock);
        }""")
    try:
        for form in (form for form in FORMS if not ONLY_PARSED.search(" ".join(form))):
            result = traza(*form)
            if form[0] == "print":
                assert "db:query" in result.stdout, form
    finally:
        for recording in json.loads(traza("status", "--json").stdout)["recordings"]:
            traza("stop", recording["name"])
    assert traza.stats("copy")["events"] == 3
