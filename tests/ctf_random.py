"""Random CTF traces, with the values that they hold. It shares no code with Traza.

A type can describe itself in TSDL and in CTF 2, and can write a random value, which it returns
as (what `--format json` gives, what Babeltrace prints).
"""

import json
import random
import struct

ORDERS = {"le": "little-endian", "be": "big-endian"}


class Bits:
    """A packet that is being written."""

    def __init__(self):
        self.data = bytearray()
        self.at = 0

    def align(self, bits):
        self.at = -(-self.at // bits) * bits
        self.data += bytes(-(-self.at // 8) - len(self.data))

    def put(self, value, size, order="le"):
        for index in range(size):
            bit = value >> (index if order == "le" else size - 1 - index) & 1
            if self.at // 8 == len(self.data):
                self.data.append(0)
            self.data[self.at // 8] |= bit << (self.at % 8 if order == "le" else 7 - self.at % 8)
            self.at += 1

    def put_bytes(self, data):
        self.align(8)
        self.data += data
        self.at += 8 * len(data)


class Integer:
    def __init__(self, size, align, order, signed=False, labels=None, below=None):
        self.size, self.align, self.order, self.signed = size, align, order, signed
        self.labels, self.below = labels, below
        self.last = 0  # For the field that depends on this one.

    def tsdl(self, name):
        text = (f"integer {{ size = {self.size}; align = {self.align}; "
                f"signed = {int(self.signed)}; byte_order = {self.order}; }}")
        if self.labels:
            ranges = ", ".join(f"{label} = {low} ... {high}"
                               for label, (low, high) in self.labels.items())
            text = f"enum : {text} {{ {ranges} }}"
        return f"{text} {name}"

    def ctf2(self):
        return {"type": f"fixed-length-{'' if self.signed else 'un'}signed-integer",
                "length": self.size, "alignment": self.align, "byte-order": ORDERS[self.order],
                "mappings": {label: [pair] for label, pair in (self.labels or {}).items()}}

    def write(self, bits, rng):
        low = -(1 << self.size - 1) if self.signed else 0
        high = low + (1 << self.size) - 1
        if self.labels:
            value = rng.randint(*rng.choice(list(self.labels.values())))
        elif self.below:
            value = rng.randrange(self.below)
        else:
            value = rng.choice([low, high, rng.randint(low, high), rng.randint(low, high)])
        bits.align(self.align)
        bits.put(value, self.size, self.order)
        self.last = value
        if not self.labels:
            return value, str(value)
        return ({"value": value, "labels": [self.label()]},
                f'( "{self.label()}" : container = {value} )')

    def label(self):
        return next(label for label, (low, high) in self.labels.items() if low <= self.last <= high)


class Boolean(Integer):
    def ctf2(self):
        return {"type": "fixed-length-boolean", "length": self.size, "alignment": self.align,
                "byte-order": ORDERS[self.order]}

    def write(self, bits, rng):
        return bool(super().write(bits, rng)[0]), None


class Varint:
    align = 8

    def __init__(self, signed):
        self.signed = signed

    def ctf2(self):
        return {"type": f"variable-length-{'' if self.signed else 'un'}signed-integer"}

    def write(self, bits, rng):
        size = rng.randint(1, 63)
        rest = value = rng.getrandbits(size) - (self.signed << size - 1)
        while not (-64 <= rest < 64 if self.signed else rest < 128):
            bits.put_bytes(bytes([rest & 127 | 128]))
            rest >>= 7
        bits.put_bytes(bytes([rest & 127]))
        return value, None


class Real:
    def __init__(self, size, align, order):
        self.size, self.align, self.order = size, align, order

    def tsdl(self, name):
        exponent = 8 if self.size == 32 else 11
        return (f"floating_point {{ exp_dig = {exponent}; mant_dig = {self.size - exponent}; "
                f"align = {self.align}; byte_order = {self.order}; }} {name}")

    def ctf2(self):
        return {"type": "fixed-length-floating-point-number", "length": self.size,
                "alignment": self.align, "byte-order": ORDERS[self.order]}

    def write(self, bits, rng):
        value = rng.randint(-4000, 4000) / 8  # Exact in either size, and in six digits.
        packed = struct.pack("<f" if self.size == 32 else "<d", value)
        bits.align(self.align)
        bits.put(int.from_bytes(packed, "little"), self.size, self.order)
        return value, f"{value:g}"


class Text:
    """Never empty, because Babeltrace 2.0.4 prints older text in place of an empty string."""
    align = 8

    def __init__(self, length, encoding):
        self.length, self.encoding = length, encoding

    def tsdl(self, name):
        if self.length:
            return f"integer {{ size = 8; encoding = UTF8; }} {name}[{self.length}]"
        return f"string {name}"

    def ctf2(self):
        if self.length:
            return {"type": "static-length-string", "length": self.length,
                    "encoding": self.encoding}
        return {"type": "null-terminated-string", "encoding": self.encoding}

    def write(self, bits, rng):
        most = self.length // 4 if self.length else 9
        text = "".join(rng.choices("az Z0é€😀", k=rng.randint(1, most)))
        if self.length:
            bits.put_bytes(text.encode(self.encoding).ljust(self.length, b"\0"))
        else:
            bits.put_bytes((text + "\0").encode(self.encoding))
        return text, f'"{text}"'


class Source:
    """A field that another depends on: `up` structures above that other's."""

    def __init__(self, name, field, up=0):
        self.name, self.field, self.up = name, field, up

    def ctf2(self):
        return {"path": [None] * self.up + [self.name]}


class Blob:
    align = 8

    def __init__(self, length):
        self.length = length

    def ctf2(self):
        return {"type": "dynamic-length-blob", "length-field-location": self.length.ctf2()}

    def write(self, bits, rng):
        data = rng.randbytes(self.length.field.last)
        bits.put_bytes(data)
        return data.hex(), None


class Array:
    def __init__(self, element, length):
        self.element, self.length, self.align = element, length, element.align

    def tsdl(self, name):
        return self.element.tsdl(f"{name}[{getattr(self.length, 'name', self.length)}]")

    def ctf2(self):
        if isinstance(self.length, Source):
            size = {"type": "dynamic-length-array", "length-field-location": self.length.ctf2()}
        else:
            size = {"type": "static-length-array", "length": self.length}
        return {**size, "element-field-class": self.element.ctf2()}

    def write(self, bits, rng):
        bits.align(self.align)
        count = self.length.field.last if isinstance(self.length, Source) else self.length
        items = [self.element.write(bits, rng) for _ in range(count)]
        text = ",".join(f" [{index}] = {item[1]}" for index, item in enumerate(items))
        return [item[0] for item in items], f"[{text} ]"


class Struct:
    def __init__(self, members, align):
        self.members, self.least = members, align
        self.align = max([align] + [field.align for field in members.values()])

    def tsdl(self, name):
        body = "".join(f"{field.tsdl(key)};\n" for key, field in self.members.items())
        return f"struct {{\n{body}}} align({self.least}) {name}"

    def ctf2(self):
        return {"type": "structure", "minimum-alignment": self.least,
                "member-classes": [{"name": key, "field-class": field.ctf2()}
                                   for key, field in self.members.items()]}

    def write(self, bits, rng):
        bits.align(self.align)
        items = {key: field.write(bits, rng) for key, field in self.members.items()}
        text = ",".join(f" {key} = {item[1]}" for key, item in items.items())
        return {key: item[0] for key, item in items.items()}, f"{{{text} }}"


class Variant:
    align = 1

    def __init__(self, tag, options):
        self.tag, self.options = tag, options

    def tsdl(self, name):
        body = "".join(f"{field.tsdl(key)};\n" for key, field in self.options.items())
        return f"variant <{self.tag.name}> {{\n{body}}} {name}"

    def ctf2(self):
        return {"type": "variant", "selector-field-location": self.tag.ctf2(),
                "options": [{"name": key, "field-class": field.ctf2(),
                             "selector-field-ranges": [self.tag.field.labels[key]]}
                            for key, field in self.options.items()]}

    def write(self, bits, rng):
        value, text = self.options[self.tag.field.label()].write(bits, rng)
        return value, f"{{ {text} }}"


class Optional:
    align = 1

    def __init__(self, flag, content):
        self.flag, self.content = flag, content

    def ctf2(self):
        return {"type": "optional", "selector-field-location": self.flag.ctf2(),
                "field-class": self.content.ctf2()}

    def write(self, bits, rng):
        return self.content.write(bits, rng) if self.flag.field.last else (None, None)


class Designer:
    """Makes up types. `sources` are the earlier fields that the next one may depend on."""

    def __init__(self, rng, version):
        self.rng, self.version = rng, version
        self.order = rng.choice(list(ORDERS))
        self.names = 0

    def layout(self, size):
        """Size, alignment and byte order. The other order is only for whole bytes."""
        align = self.rng.choice([1, 1, 2, 8, 8, 16, 32, 64])
        whole = size % 8 == 0 and align >= 8
        return size, align, self.rng.choice(list(ORDERS)) if whole else self.order

    def integer(self):
        size = self.rng.choice([8, 16, 32, 64, self.rng.randint(1, 64), self.rng.randint(1, 9)])
        return Integer(*self.layout(size), signed=self.rng.random() < 0.5)

    def tag(self):
        signed = self.rng.random() < 0.5
        bounds = sorted(self.rng.sample(range(-8 * signed, 16 - 8 * signed), 6))
        labels = {f"o{n}": bounds[2 * n:2 * n + 2] for n in range(self.rng.randint(1, 3))}
        return Integer(*self.layout(self.rng.choice([4, 8, 11, 32])), signed, labels)

    def leaf(self):
        rng = self.rng
        encodings = ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"]
        makers = [self.integer, self.integer, self.integer,
                  lambda: Real(*self.layout(rng.choice([32, 64]))),
                  lambda: Text(rng.choice([0, 4, 16]),
                               rng.choice(encodings) if self.version == 2 else "utf-8")]
        if self.version == 2:
            makers.append(lambda: Varint(rng.random() < 0.5))
        return rng.choice(makers)()

    def dependent(self, source, depth, sources):
        if isinstance(source.field, Boolean):
            return Optional(source, self.field(depth + 1, sources))
        if source.field.labels:
            return Variant(source, {label: self.field(depth + 1, sources)
                                    for label in source.field.labels})
        if self.version == 2 and self.rng.random() < 0.2:
            return Blob(source)
        return Array(self.field(depth + 1, sources), source)

    def field(self, depth, sources):
        chance = self.rng.random() if depth < 4 else 1
        if chance < 0.35 and sources:
            return self.dependent(self.rng.choice(sources), depth, sources)
        if chance < 0.45:
            return self.struct(depth + 1, sources)
        if chance < 0.55:
            return Array(self.field(depth + 1, sources), self.rng.randint(0, 3))
        return self.leaf()

    def source(self):
        makers = [self.tag, lambda: Integer(*self.layout(self.rng.choice([2, 8, 32])), below=4)]
        if self.version == 2:
            makers.append(lambda: Boolean(*self.layout(self.rng.choice([1, 8])), below=2))
        return self.rng.choice(makers)()

    def struct(self, depth=0, sources=()):
        sources = [Source(source.name, source.field, source.up + 1) for source in sources]
        members = {}
        for _ in range(self.rng.randint(0 if depth else 1, 4 if depth else 7)):
            self.names += 1
            name = f"f{self.names}"
            if self.rng.random() < 0.3:
                members[name] = self.source()
                sources.append(Source(name, members[name]))
            else:
                members[name] = self.field(depth, sources)
        return Struct(members, self.rng.choice([1, 1, 8, 32]))


def describe_tsdl(order, payloads):
    def number(size, name, extra=""):
        return f"integer {{ size = {size}; align = 8; {extra} }} {name};"

    events = "".join(f'event {{ name = "e{n}"; id = {n}; fields := {payload.tsdl("")}; }};\n'
                     for n, payload in enumerate(payloads))
    return f"""/* CTF 1.8 */
typealias integer {{ size = 32; signed = false; base = hex; }} := unsigned int;
trace {{ major = 1; minor = 8; byte_order = {order};
    packet.header := struct {{ unsigned int magic; }}; }};
env {{ seed = "random"; }};
clock {{ name = tick; freq = 1000000000; offset_s = 0; absolute = true; }};
stream {{
    packet.context := struct {{ {number(32, "content_size")} {number(32, "packet_size")}
        {number(64, "timestamp_begin", "map = clock.tick.value;")}
        {number(64, "timestamp_end", "map = clock.tick.value;")} }};
    event.header := struct {{ {number(8, "id")}
        {number(16, "timestamp", "map = clock.tick.value;")} }};
}};
{events}"""


def describe_ctf2(order, payloads):
    def scope(*fields):
        return {"type": "structure", "member-classes": [
            {"name": role, "field-class": {**Integer(size, 8, order).ctf2(), "roles": [role]}}
            for size, role in fields]}

    fragments = [
        {"type": "preamble", "version": 2},
        {"type": "field-class-alias", "name": "header",
         "field-class": scope((32, "packet-magic-number"))},
        {"type": "trace-class", "environment": {"seed": "random"},
         "packet-header-field-class": "header"},
        {"type": "clock-class", "id": "tick", "frequency": 10**9, "origin": "unix-epoch",
         "offset-from-origin": {"seconds": 0, "cycles": 0}},
        {"type": "data-stream-class", "default-clock-class-id": "tick",
         "packet-context-field-class": scope(
             (32, "packet-content-length"), (32, "packet-total-length"),
             (64, "default-clock-timestamp"), (64, "packet-end-default-clock-timestamp")),
         "event-record-header-field-class": scope(
             (8, "event-record-class-id"), (16, "default-clock-timestamp"))},
        *({"type": "event-record-class", "id": n, "name": f"e{n}",
           "payload-field-class": payload.ctf2()} for n, payload in enumerate(payloads))]
    return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)


def packetise(text, version, order, size):
    """Metadata in packets that hold `size` bytes of text each."""
    mark = "<" if order == "le" else ">"
    tail = struct.pack(mark + "3xI", 352) if version == 2 else b""
    packets = b""
    for at in range(0, len(text), size):
        content = 37 + len(tail) + len(text[at:at + size])
        packets += struct.pack(mark + "I16sIII3xBB", 0x75D11D57, bytes(16), 0, 8 * content,
                               8 * content + 24, version, 8 if version == 1 else 0)
        packets += tail + text[at:at + size] + bytes(3)
    return packets


class RandomTrace:
    """`metadata` and `stream` are its files; `events` has (time, name, value, text) of each."""

    def __init__(self, seed, version, classes=8, packets=3):
        rng = random.Random(seed)
        designer = Designer(rng, version)
        self.order = designer.order
        payloads = [designer.struct() for _ in range(classes)]
        self.metadata = (describe_tsdl if version == 1 else describe_ctf2)(
            self.order, payloads).encode()
        if rng.random() < 0.3:
            self.metadata = packetise(self.metadata, version, self.order, rng.randint(50, 900))
        self.time = rng.getrandbits(40)
        self.events = []
        self.stream = b"".join(self.packet(rng, payloads) for _ in range(packets))

    def packet(self, rng, payloads):
        bits, head, begin = Bits(), Bits(), self.time
        bits.put_bytes(bytes(28))
        for _ in range(rng.randint(1, 2 * len(payloads))):
            number = rng.randrange(len(payloads))
            self.time += rng.randrange(1 << 16)
            bits.align(8)
            bits.put(number, 8, self.order)
            bits.put(self.time, 16, self.order)
            self.events.append((self.time, f"e{number}", *payloads[number].write(bits, rng)))
        bits.data += bytes(rng.choice([0, 5]))
        for value, size in (0xC1FC1FC1, 32), (bits.at, 32), (8 * len(bits.data), 32), \
                (begin, 64), (self.time, 64):
            head.put(value, size, self.order)
        return bytes(head.data + bits.data[28:])

    def save(self, folder):
        folder.mkdir(parents=True)
        (folder / "metadata").write_bytes(self.metadata)
        (folder / "stream").write_bytes(self.stream)
        return folder
