"""Writes small kernel traces from a list of events, in any tracer's dialect.

It shares no code with the product. Times are microseconds from handmade.START.
"""

import struct

from handmade import START

US = 1000
BLOCKED, UNINTERRUPTIBLE, PREEMPTED, DEAD = 1, 2, 0, 64


class Narrow(int):
    """An unsigned field of 32 bits."""


def declare(name, value):
    if isinstance(value, list):
        return f"s64 _{name}[{len(value)}];"
    kind = "string" if isinstance(value, str) else "u32" if isinstance(value, Narrow) else "s64"
    return f"{kind} _{name};"


def encode(order, value):
    if isinstance(value, str):
        return value.encode() + b"\0"
    if isinstance(value, list):
        return struct.pack(f"{order}{len(value)}q", *value)
    return struct.pack(order + ("I" if isinstance(value, Narrow) else "q"), value)


class Kernel:
    """With `context`, every event says which thread emitted it, as Traza's do."""

    def __init__(self, context=False, order="<", all_calls=True, **env):
        self.context, self.order = context, order
        self.env = {"domain": "kernel", "tracer_name": "lttng-modules", **env}
        self.classes = {}
        self.cpus = {}
        self.running = {}
        for number in range(100 if all_calls else 0):
            self.declare(f"syscall_entry_unused{number}")

    def declare(self, name, /, **fields):
        key = (name, " ".join(declare(*field) for field in fields.items()))
        return self.classes.setdefault(key, len(self.classes))

    def _packets(self, cpu):
        return self.cpus.setdefault(cpu, [{"events": [], "lost": 0}])

    def emit(self, time, name, /, cpu=0, by=None, **fields):
        if by is not None:
            self.running[cpu] = by
        data = struct.pack(self.order + "IQ", self.declare(name, **fields), time * US)
        if self.context:
            data += encode(self.order, self.running.get(cpu, -1))
        data += b"".join(encode(self.order, value) for value in fields.values())
        self._packets(cpu)[-1]["events"].append((time, data))

    def lose(self, until, count, cpu=0):
        """Events are missing from the CPU's last until then."""
        packets = self._packets(cpu)
        lost = packets[-1]["lost"] + count
        packets += [{"events": [(until, b"")], "lost": lost}, {"events": [], "lost": lost}]

    def switch(self, time, prev, following, state=BLOCKED, cpu=0):
        self.emit(time, "sched_switch", cpu, prev, prev_comm=f"t{prev}", prev_tid=prev,
                  prev_state=state, next_comm=f"t{following}", next_tid=following)
        self.running[cpu] = following

    def wake(self, time, tid, cpu=0, by=None, name="sched_waking", **fields):
        self.emit(time, name, cpu, by, comm=f"t{tid}", tid=tid, **fields)

    def fork(self, time, parent, child, pid=None, cpu=0):
        self.emit(time, "sched_process_fork", cpu, parent_comm=f"t{parent}", parent_tid=parent,
                  parent_pid=parent, child_comm=f"t{parent}", child_tid=child,
                  child_pid=pid or child)

    def enter(self, time, name, /, cpu=0, **fields):
        self.emit(time, f"syscall_entry_{name}", cpu, **fields)

    def leave(self, time, name, /, ret=0, cpu=0, **fields):
        self.emit(time, f"syscall_exit_{name}", cpu, ret=ret, **fields)

    def call(self, time, name, /, ret=0, cpu=0, **fields):
        """One that takes a microsecond."""
        self.enter(time, name, cpu, **fields)
        self.leave(time + 1, name, ret, cpu)

    def _metadata(self):
        env = "".join(f'{name} = "{value}"; ' for name, value in self.env.items())
        return f"""/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 64; align = 8; signed = true; }} := s64;
trace {{ major = 1; minor = 8; byte_order = {"le" if self.order == "<" else "be"}; }};
env {{ {env} }};
clock {{ name = c; freq = 1000000000; offset_s = {START // 10**9}; absolute = true; }};
typealias integer {{ size = 64; align = 8; signed = false; map = clock.c.value; }} := stamp;
stream {{
    packet.context := struct {{
        stamp timestamp_begin; stamp timestamp_end; u32 packet_size; u32 content_size;
        u32 events_discarded; u32 cpu_id;
    }};
    event.header := struct {{ u32 id; stamp timestamp; }};
    {"event.context := struct { s64 _tid; };" if self.context else ""}
}};
""" + "".join(f'event {{ name = "{name}"; id = {id}; fields := struct {{ {fields} }}; }};\n'
              for (name, fields), id in self.classes.items())

    def _packet(self, cpu, events, lost):
        body = b"".join(data for _, data in events)
        bits = (32 + len(body)) * 8
        return struct.pack(self.order + "QQIIII", events[0][0] * US, events[-1][0] * US, bits,
                           bits, lost, cpu) + body

    def write(self, folder):
        folder.mkdir()
        (folder / "metadata").write_text(self._metadata())
        for cpu, packets in self.cpus.items():
            (folder / f"cpu{cpu}").write_bytes(b"".join(
                self._packet(cpu, **packet) for packet in packets if packet["events"]))
        return folder
