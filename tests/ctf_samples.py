"""Small traces that use the corners of each format, as (metadata, stream)."""

import json
import struct

from ctf_random import Integer

UUID = bytes(range(16))

GRAMMAR = r'''/* CTF 1.8 */
// Clocks, env and the trace may come after their use.
typealias integer { size = 8; } := unsigned char, u8;
typealias integer { size = 0x10; base = x; } := const void *;
typealias integer { size = 010U; signed = TRUE; } := int;
typedef u8 pair[2], (grid[2])[env.width];
enum colour { red, "dark \x62lue" = -2 ... -1, _low = +5, };
variant either { u8 red; string _low; };
struct point { u8 x, y; } align(16)
struct unused { struct point p; };
event {
    name = grammar;
    loglevel = (4);
    model.emf.uri = "a\"b";
    unknown := struct { u8 a; };
    context := struct { struct { u8 n; } sizes; };
    fields := struct {
        typealias integer { size = 16; byte_order = network; } := u8;
        u8 wide;
        const void *address;
        pair two;
        grid cells;
        enum colour tag;
        variant either <tag> chosen;
        struct point __at;
        unsigned char outer[event.context.sizes.n];
        integer { size = 8; encoding = ASCII; } word[sizes.n];
    };
};
callsite { name = "grammar"; line = 3; };
env { width = 1; tracer_name = "lttng-ust"; };
clock { name = monotonic; uuid = "00010203-0405-0607-0809-0a0b0c0d0e0f"; offset = -1; };
trace { major = 1; minor = 8; byte_order = le; };
'''
GRAMMAR_STREAM = b"\2\0" b"\1\2\x34\x12\1\2\3\4\5hi\0\7\x08\x09\x0aok"

LOSSES = '''/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 8; } := traza_bool;
typealias integer { size = 8; base = 16; } := traza_byte;
typealias integer { size = 16; } := traza_length;
trace { major = 1; minor = 8; byte_order = le; uuid = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    packet.header := struct { u32 magic; u8 uuid[16]; u8 stream_id; u8 stream_instance_id; }; };
env { hostname = "box"; };
stream { id = 3;
    packet.context := struct { u32 timestamp_begin; u32 timestamp_end; u32 packet_size;
        u8 packet_seq_num; u8 events_discarded; u8 cpu_id; };
    event.header := struct {
        enum : integer { size = 5; } { compact = 0 ... 30, extended } id;
        variant <id> { struct { integer { size = 27; } timestamp; } compact;
            struct { u32 id; u32 timestamp; } extended; } v; } align(8);
};
event { name = "tick"; id = 0; stream_id = 3; fields := struct { u8 _n; }; };
event { name = "data"; id = 1; stream_id = 3;
    fields := struct { traza_bool _ok; traza_length _size; traza_byte _bytes[_size]; }; };
'''


def losses_packet(number, discarded):
    """Packet `number` spans 100 ns, and has a tick at its 10th and data at its 20th."""
    begin = 100 * number
    events = struct.pack("<IBIBH2s", begin + 10 << 5, number, begin + 20 << 5 | 1,
                         1, 2, b"\xca\xfe")
    return struct.pack("<I16sBBIIIBBB", 0xC1FC1FC1, UUID, 3, 0, begin, begin + 99,
                       8 * (37 + len(events)), number, discarded, 1) + events


# 7 events and then 5 are lost, and so are the packets 3 and 4.
LOSSES_STREAM = b"".join(losses_packet(*row) for row in [(0, 0), (1, 0), (2, 7), (5, 7), (6, 12)])

U8 = Integer(8, 8, "le").ctf2()


def structure(**members):
    return {"type": "structure", "member-classes": [
        {"name": name, "field-class": value} for name, value in members.items()]}


def ctf2(*fragments):
    return "".join(f"\x1e{json.dumps(fragment)}\n"
                   for fragment in ({"type": "preamble", "version": 2}, *fragments))


def ctf2_event(payload, **stream):
    return ctf2({"type": "data-stream-class", **stream},
                {"type": "event-record-class", "name": "e", "payload-field-class": payload})


# All that CTF 1.8 has no words for.
BEYOND = ctf2_event(structure(**{
    "two words": U8,
    "flag": {"type": "fixed-length-boolean", "length": 8, "byte-order": "big-endian"},
    "maybe": {"type": "optional", "field-class": U8, "selector-field-location": {"path": ["flag"]}},
    "mode": {"type": "fixed-length-bit-map", "length": 8, "byte-order": "little-endian",
             "bit-order": "last-to-first", "flags": {"low": [[0, 3]]}},
    "raw": {"type": "static-length-blob", "length": 2},
    "either": {"type": "variant",
               "selector-field-location": {"origin": "event-record-header", "path": ["kind"]},
               "options": [{"selector-field-ranges": [[n, n]], "field-class": structure(n=U8)}
                           for n in (0, 1)]},
    "list": {"type": "dynamic-length-array", "element-field-class": U8,
             "length-field-location": {"origin": "event-record-payload", "path": ["either", "n"]}},
}), **{"event-record-header-field-class": structure(kind=U8)})
BEYOND_STREAM = b"\1" b"\x09\1\5\x80\xbe\xef\2\3\4"

TSDL_SAMPLES = [(GRAMMAR, GRAMMAR_STREAM), (LOSSES, LOSSES_STREAM)]
CTF2_SAMPLES = [(BEYOND, BEYOND_STREAM)]


def save(folder, metadata, stream=b""):
    folder.mkdir(parents=True)
    text = metadata if isinstance(metadata, bytes) else metadata.encode()
    (folder / "metadata").write_bytes(text)
    (folder / "stream").write_bytes(stream)
    return folder
