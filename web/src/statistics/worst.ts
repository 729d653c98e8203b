// Finds the worst case behind a row or a bar.

import { get, Query } from "../api/client";
import { Case, Events, Latency, Locks, Report, Specimen, Table } from "../api/types";
import { Whole } from "../base/json";
import { Selection } from "../shell/state";
import { Record, recordsOf } from "./table";

/** Goes to what `find` finds. */
export type Visit = (find: (signal: AbortSignal) => Promise<Selection | undefined>) => void;

function lasting(ts: Whole, ns: Whole | null | undefined, rest: Omit<Selection, "ts">): Selection {
	return { ts: BigInt(ts), end: BigInt(ts) + BigInt(ns ?? 0), ...rest };
}

/** `scope` is a name that `why` takes, if the pair has one. */
export function caseSelection(pair: Case, scope: string | undefined): Selection {
	return lasting(pair.ts, pair.duration_ns, { tid: pair.tid, name: scope ?? pair.name, kind: scope ? "scope" : "case" });
}

export async function slowest(query: Query, scope: string | undefined, signal: AbortSignal): Promise<Selection | undefined> {
	const pair = (await get<Report<Latency>>("latency", { ...query, worst: 1 }, signal)).result?.worst[0];
	return pair && caseSelection(pair, scope);
}

export function worstTime(record: Record): Whole | undefined {
	return record.max_ts ?? record.ts ?? record.first_ts ?? undefined;
}

/** Of a row of a report, which has the time at which its longest case began. */
export function rowSelection(record: Record, report: string, tables: Table[]): Selection | undefined {
	const ts = worstTime(record);
	if (ts === undefined) return undefined;
	const ns = record.max_ts ? record.max_ns : record.duration_ns;
	// A row that sums many threads names none, but the same case is usually in a table that does.
	const alike = record.tid === undefined ? tables.flatMap(recordsOf).filter((other) => other.tid && worstTime(other) === ts) : [record];
	const tid = alike[0]?.tid;
	const resource = report === "irq" ? record.name ?? "" : record.operation ? record.device : undefined;
	const what = record.call ?? record.in ?? record.operation ?? record.file ?? resource;
	return lasting(ts, ns, {
		tid: typeof tid === "number" ? tid : undefined,
		resource: resource?.toString(),
		name: String(what || (report === "sched" ? "Wait for a CPU" : report === "cpu" ? "Run on a CPU" : "Longest")),
		...(record.call && ns ? { kind: "syscall", lane: "syscall", depth: 0 } : { kind: "case" }),
	});
}

/** Of the longest case in a bar of the table `key` of a report, or of "locks". */
export function barSelection({ ts, duration_ns, tid, name, resource }: Specimen, report: string, key: string): Selection {
	const lane = report === "locks" ? "lock" : key === "calls" || key === "files" ? "syscall" : undefined;
	return lasting(ts, duration_ns, {
		tid: tid ?? undefined,
		resource: resource ?? undefined,
		name: report !== "sched" ? name : key === "blocked" ? `Blocked in ${name}` : "Wait for a CPU",
		...(lane ? { kind: lane, lane, depth: 0 } : { kind: "case" }),
	});
}

/** Learns the thread of a case from the event that began it. */
export async function withThread(selection: Selection, signal: AbortSignal): Promise<Selection> {
	if (selection.tid !== undefined || selection.resource !== undefined) return selection;
	const { events } = await get<Events>("events", { begin: selection.ts, end: selection.ts, limit: 1 }, signal);
	return { ...selection, tid: events[0]?.tid ?? events[0]?.on_cpu?.tid ?? undefined };
}

export function lockSelection(record: Record, locks: Locks): Selection | undefined {
	const lock = [...locks.locks, ...locks.conditions].find((each) => each.worst && String(each.worst.ts) === String(record.worst_ts));
	return lock?.worst ? lasting(lock.worst.ts, lock.worst.wait_ns, { tid: lock.worst.tid, name: lock.name, kind: "lock", lane: "lock", depth: 0 }) : undefined;
}
