"""Writes small CTF 1.8 traces byte by byte, laid out as Traza's own, so that tests can break them.

It shares no code with the product. Times are nanoseconds from START.
"""

import struct
import uuid

START = 1_772_373_807 * 10**9  # 2026-03-01 14:03:27 UTC
UUID = uuid.UUID("2a6422d0-6cee-11e0-8c08-cb07d7b3a564")
HEAD = struct.Struct("<I16sIQBQQQQQQII16s")
TICK_BYTES = 17
SIZE_AT = 57  # of packet_size, in a packet

PRELUDE = f"""/* CTF 1.8 */
typealias integer {{ size = 8; align = 8; signed = false; }} := u8;
typealias integer {{ size = 8; align = 8; signed = false; }} := traza_bool;
typealias integer {{ size = 8; align = 8; signed = false; base = 16; }} := traza_byte;
typealias integer {{ size = 16; align = 8; signed = false; }} := traza_length;
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 32; align = 8; signed = true; }} := s32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
typealias floating_point {{ exp_dig = 8; mant_dig = 24; align = 8; }} := f32;
typealias floating_point {{ exp_dig = 11; mant_dig = 53; align = 8; }} := f64;
trace {{
    major = 1; minor = 8; byte_order = le; uuid = "{UUID}";
    packet.header := struct {{
        u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; u8 gap;
    }};
}};
clock {{ name = c; freq = 1000000000; offset_s = {START // 10**9}; absolute = true; }};
typealias integer {{ size = 64; align = 8; signed = false; map = clock.c.value; }} := stamp;
stream {{
    id = 0;
    packet.context := struct {{
        stamp timestamp_begin; stamp timestamp_end; u64 packet_seq_num; u64 packet_size;
        u64 content_size; u64 events_discarded; u32 _pid; u32 _tid;
        integer {{ size = 8; align = 8; encoding = UTF8; }} _comm[16];
    }};
    event.header := struct {{ u8 id; stamp timestamp; }};
}};
"""

TICK = ("app:tick", "u64 _n;")


def metadata(classes=(TICK,), **env):
    """A class is (name, fields) or (name, fields, URI), and its id is its place."""
    env = {"hostname": "box", "tracer_name": "traza", "recording": "complete", **env}
    text = PRELUDE + "env {\n"
    for name, value in env.items():
        text += f'    {name} = "{value}";\n' if isinstance(value, str) else f"{name} = {value};\n"
    text += "};\n"
    for number, (name, fields, *uri) in enumerate(classes):
        text += (f'event {{ name = "{name}"; id = {number}; stream_id = 0; loglevel = 6;\n'
                 + "".join(f'    model.emf.uri = "{word}";\n' for word in uri)
                 + f"    fields := struct {{ {fields} }};\n}};\n")
    return text


def tick(time, n=None):
    return (time, 0, struct.pack("<Q", time if n is None else n))


def packet(events, stream=0, number=0, begin=None, end=None, discarded=0, pid=1, tid=1, gap=0,
           comm=b"app"):
    """An event is (time, id, payload)."""
    body = b"".join(struct.pack("<BQ", id, time) + payload for time, id, payload in events)
    bits = (HEAD.size + len(body)) * 8
    times = [event[0] for event in events]
    return HEAD.pack(0xC1FC1FC1, UUID.bytes, 0, stream, gap, min(times) if begin is None else begin,
                     max(times) if end is None else end, number, bits, bits, discarded, pid, tid,
                     comm) + body


def packets(times, size, stream=0, first=0):
    """Ticks at `times`, `size` to a packet. The first packet has the number `first`."""
    return [packet([tick(time) for time in times[at:at + size]], stream, first + at // size,
                   tid=stream + 1) for at in range(0, len(times), size)]


def write(folder, streams, classes=(TICK,), **env):
    """`streams` has a list of packets for each file name."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_text(metadata(classes, **env))
    for name, content in streams.items():
        (folder / name).write_bytes(b"".join(content))
    return folder


def ticks(folder, count=300, streams=3, size=10, step=1000):
    """Tick n is at time n, for each multiple of `step`; they go to the streams in turn."""
    times = range(0, count * step, step)
    return write(folder, {f"chan_{stream}": packets(times[stream::streams], size, stream)
                          for stream in range(streams)})


def packetless(values):
    """Events as Zephyr writes them, with no packet around them. Their 32-bit clock wraps."""
    return b"".join(struct.pack("<IBI", n * 50_000 % 2**32, 16, n) for n in values)


def write_packetless(folder, content, name="channel0_0"):
    folder.mkdir(exist_ok=True)
    (folder / "metadata").write_text("""/* CTF 1.8 */
        typealias integer { size = 8; } := u8;
        typealias integer { size = 32; } := u32;
        trace { major = 1; minor = 8; byte_order = le; };
        stream { event.header := struct { u32 timestamp; u8 id; }; };
        event { name = tick; id = 16; fields := struct { u32 n; }; };
        event { name = idle; id = 32; };""")
    (folder / name).write_bytes(content)
    return folder


def numbers(output):
    """The field n of each line of text."""
    return [int(line.rpartition("n = ")[2].split()[0]) for line in output.splitlines()]
