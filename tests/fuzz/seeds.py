"""Writes the first inputs of one fuzzer, from traces that the tests make: seeds.py NAME FOLDER"""

import sys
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


SEEDS = {
    "tsdl": lambda: metadata(1, TSDL_SAMPLES),
    "ctf2": lambda: metadata(2, CTF2_SAMPLES),
    "decoder": whole_traces,
    "filter": lambda: [b'+db:*\na > 1ms && h == "S*"\n-db:commit', b"!(a.b[1] & 4k) || $tid != 7"],
}

if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS.get(sys.argv[1], list)()):
        (folder / f"seed-{number}").write_bytes(seed)
