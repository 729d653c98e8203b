"""The public libraries and headers are what packaging/abi says, and a break would be noticed."""

import platform
import shutil

import pytest

from harness import BUILD, ROOT, need, run

pytestmark = pytest.mark.skipif(not (ROOT / "packaging/abi" / platform.machine()).is_dir(),
                                reason="there is no dump for this architecture")
LIBRARIES = ["src/tracer/libtraza.so", "src/ctf/libtraza-ctf.so"]

# All of libtraza's interface, in a library that takes no time to build.
OUTLINE = """
#include <traza.h>
const uint32_t *traza_generation;
int traza_site_resolve(struct traza_site *site, const struct traza_labels *labels) { return 0; }
void traza_site_emit(struct traza_site *site, const uint64_t *values) {}
struct traza_begun traza_site_begin(struct traza_site *site, const uint64_t *values)
{ return (struct traza_begun){ 0 }; }
void traza_site_end(struct traza_site *site, uint64_t takers, uint64_t time) {}
void traza_site_printf(struct traza_site *site, const char *format, ...) {}
"""


def check(*folders, status):
    need("abidiff")
    result = run([ROOT / "scripts/abi", "check", *folders], status=None)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def test_the_interface_is_as_it_was_dumped():
    check(BUILD, status=0)


@pytest.mark.parametrize("old, new, status, named", [
    ("", "", 0, ""),
    ("\t\ttraza_site_end;\n", "", 1, "traza_site_end"),
    ("TRAZA_0.1 {", "TRAZA_0.2 {", 1, "TRAZA_0.1"),
    ("uint64_t takers, uint64_t time)", "uint64_t takers, uint32_t time)", 1, "traza_site_end"),
    ("\tuint8_t kind;\n\tuint8_t level;", "\tuint8_t level;\n\tuint8_t kind;", 1, "offset changed"),
    ("\tuint16_t semaphore;", "\tuint32_t semaphore;", 1, "traza_word"),
    ("TRAZA_SITE_END = 4", "TRAZA_SITE_END = 6", 1, "TRAZA_SITE_END"),
    ("TRAZA_TYPE_HEX 0x10", "TRAZA_TYPE_HEX 0x80", 1, "TRAZA_TYPE_HEX"),
    ("#define TRAZA_TYPE_HEX", "#define TRAZA_TYPE_MORE 0x80\n#define TRAZA_TYPE_HEX", 3, "MORE"),
])
def test_a_change_is_noticed(tmp_path, old, new, status, named):
    shutil.copytree(ROOT / "include", tmp_path / "include")
    shutil.copy(ROOT / "src/tracer/libtraza.map", tmp_path)
    (tmp_path / "outline.c").write_text(OUTLINE)
    for name in ("include/traza/private/abi.h", "libtraza.map", "outline.c"):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    for library in LIBRARIES:
        (tmp_path / library).parent.mkdir(parents=True)
    (tmp_path / LIBRARIES[1]).symlink_to(BUILD / LIBRARIES[1])
    run(["cc", "-g", "-shared", "-fPIC", "-Iinclude", "outline.c", "-o", LIBRARIES[0],
         "-Wl,--version-script=libtraza.map,-soname,libtraza.so.1"], cwd=tmp_path)
    assert named in check(tmp_path, tmp_path / "include", status=status)
