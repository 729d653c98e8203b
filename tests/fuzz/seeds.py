"""Writes the first inputs of one fuzzer, from traces that the tests make: seeds.py NAME FOLDER"""

import re
import struct
import sys
import tarfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from ctf_random import RandomTrace  # noqa: E402
from ctf_samples import CTF2_SAMPLES, TSDL_SAMPLES  # noqa: E402

SEPARATOR = b"\n-stream-\n"  # As in fuzz_decoder.c.


def traces(version):
    return [RandomTrace(seed, version, classes=2, packets=2) for seed in range(24)]


def whole_traces():
    files = [(trace.metadata, trace.stream) for trace in traces(1) + traces(2)]
    files += [(text.encode(), stream) for text, stream in TSDL_SAMPLES + CTF2_SAMPLES]
    return [metadata + SEPARATOR + stream for metadata, stream in files]


def metadata(version, samples):
    return [trace.metadata for trace in traces(version)] + [text.encode() for text, _ in samples]


def gdb_sessions():
    """Requests, one a line, as in fuzz_gdb.c."""
    def source(number, address, kind, text):
        return f"QTDPsrc:{number}:{address}:{kind}:0:{len(text):x}:{text.encode().hex()}"

    hello = ["qSupported:multiprocess+", "QStartNoAckMode", "?", "g", "m1000,8", "M4004,2:0100",
             "qXfer:libraries-svr4:read::0,fff", "qXfer:auxv:read::0,8", "qTfSTM", "qTsSTM",
             "qTSTMat:1010", "vFile:open:2f61,0,0", "vFile:pread:0,10,0", "vFile:fstat:0",
             "vFile:close:0", "qRcmd," + b"filter id > 1".hex(), "qRcmd," + b"output d".hex()]
    run = ["QTBuffer:circular:0", "QTBuffer:size:-1", "QTNotes:user:61;notes:62;", "QTStart",
           "qTStatus", "c", "\x03", "QTStop", "QTNotes:tstop:63;", "qTP:1:1000", "QTFrame:1388",
           "QTFrame:0", "QTFrame:tdp:2", "QTFrame:pc:1010", "QTFrame:range:1000:1020",
           "QTFrame:outside:0:1", "qXfer:statictrace:read::0,fff", "qTfP", "qTsP", "qTsP", "qTsP",
           "qTBuffer:0,7d0", "QTSave:64", "QTFrame:ffffffff", "D;1"]
    sessions = [hello]
    for place in ("app.c:1", "-source app.c -line 2", "db::work<int>(int)", "*0x1000"):
        sessions.append(["QTinit", "QTDP:1:1000:E:0:0:X1,27-", "QTDP:-1:1000:L",
                         source(1, 1000, "at", place), source(1, 1000, "cond", "$_probe_arg0 > 1"),
                         source(1, 1000, "cmd", "collect $_sdata"), "QTDP:2:1130:E:0:9"] + run)
    sessions.append(["QTDP:1:1010:E:0:0"] + run)
    return ["\n".join(session).encode() for session in sessions]


def patches(file, data, start=0):
    """A file as fuzz_recover.c takes it: its size, and the stretches that are not zeros."""
    def patch(offset, part):
        return bytes([file]) + (start + offset).to_bytes(3, "little") + bytes([len(part)]) + part

    stretches = re.finditer(rb"[^\0](?:.{0,253}[^\0])?", data, re.DOTALL)
    return patch(len(data), b"") + b"".join(patch(found.start(), found[0]) for found in stretches)


def dead_recordings():
    with tarfile.open(Path(__file__).resolve().parent.parent / "samples/format-1.tar.xz") as sample:
        files = {re.sub("pool-.*", "pool", member.name): sample.extractfile(member).read()
                 for member in sample if member.isfile()}
    pool = files["run/pool"]
    whole = patches(0, pool) + patches(1, files["run/box.recording"])
    whole += patches(3, b'recording = "active";')
    for file, name in enumerate(["rare_0", "rare_losses", "busy_0", "busy_losses"], 4):
        whole += patches(file, files.get(f"unfinished/user/{name}", b""))
    elf = b"\x7fELF\2\1\1" + struct.pack("<9xHHIQQQIHHH6x", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1)
    elf += struct.pack("<IIQQQQQQ", 1, 6, 4096, 0, 0, len(pool), len(pool), 4096)
    core = patches(2, elf) + patches(2, pool, 4096)
    return [bytes([way]) + whole for way in range(4)] + [b"\4" + core]


def requests():
    data = [b'{"rules":[{"enable":"db:*,net:a","filter":"a > 1ms && $comm == \\"S*\\""}]}',
            b'{"rules":[{"disable":"db:*"},{"enable":"db:q"}],"channel":"b"}',
            b'{"rules":[{"disable":"kernel:x","filter":"!($duration & 4k) || b[1].c"}]}']
    framed = [struct.pack("<4I", 1, command, 0, len(text)) + text
              for command, text in [(1, b""), (3, b"{}"), *((5, text) for text in data)]]
    return [*data, b"\n".join(data * 2), *framed, b"".join(framed)]


def unwind_tables():
    """A header with one row, a CIE, and an FDE that covers the tables themselves."""
    cie = b"\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1"
    fde = struct.pack("<IiI", len(cie) + 8, -len(cie) - 32, 1024)
    fde += b"\0\x41\x0e\x10\x86\2\x0a\x70\x0d\6\x0f\3\x76\x78\6\x70\x0b\xc6"
    header = b"\1\x1b\3\x3b" + struct.pack("<iIii", 16, 1, 0, len(cie) + 24)
    return [header + b"".join(struct.pack("<I", len(entry)) + entry for entry in (cie, fde))]


SEEDS = {
    "cfi": unwind_tables,
    "control": requests,
    "gdb": gdb_sessions,
    "tsdl": lambda: metadata(1, TSDL_SAMPLES),
    "ctf2": lambda: metadata(2, CTF2_SAMPLES),
    "decoder": whole_traces,
    "lttv": lambda: [b'!(state.pid>=3 & event.name="a.a") ^ [event.time<1.5 | channel.name!=a]'],
    "operands": lambda: [b"-4@8+a(%rip) 8f@16(%rax,%rdx,8) 4@[x2, x3, lsl 2]\na:string,_,:i8"],
    "recover": dead_recordings,
    "symbols": lambda: [b"traza-symbols\t1\nmodule\t/a\\tb\tc0de\tread\ncode\t1a\tf\tf.c\t7\n"
                        b"code\t1a\tg\t\t0\ndata\t40\tv.lock\nend\n"],
    "filter": lambda: [b'+db:*\na > 1ms && h == "S*"\n-db:commit', b"!(a.b[1] & 4k) || $tid != 7"],
}

if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS.get(sys.argv[1], list)()):
        (folder / f"seed-{number}").write_bytes(seed)
