// Finds the worst case behind a row or a bar.

import { get, Query } from "../api/client";
import { Case, Latency, Locks, Report } from "../api/types";
import { Whole } from "../base/json";
import { Selection } from "../shell/state";
import { Record } from "./table";

function lasting(ts: Whole, ns: Whole | null | undefined, rest: Omit<Selection, "ts">): Selection {
	return { ts: BigInt(ts), end: BigInt(ts) + BigInt(ns ?? 0), ...rest };
}

/** `scope` is a name that `why` takes, if the pair has one. */
export function caseSelection(pair: Case, scope: string | undefined): Selection {
	return lasting(pair.ts, pair.duration_ns, { tid: pair.tid, name: scope ?? pair.name, kind: scope ? "scope" : "case" });
}

export async function slowest(query: Query, signal: AbortSignal): Promise<Case | undefined> {
	return (await get<Report<Latency>>("latency", { ...query, worst: 1 }, signal)).result?.worst[0];
}

/** Of a row of a report, which has the time at which its longest case began. */
export function rowSelection(record: Record, title: string): Selection | undefined {
	const ts = record.max_ts ?? record.ts ?? record.first_ts;
	if (ts === null || ts === undefined) return undefined;
	const ns = record.max_ts ? record.max_ns : record.ts ? record.duration_ns : 0;
	const tid = record.max_tid ?? record.tid;
	const what = record.call ?? record.name ?? record.file ?? record.comm;
	return lasting(ts, ns, { tid: typeof tid === "number" ? tid : undefined, name: what ? `${title}: ${what}` : title, kind: "case" });
}

export function lockSelection(record: Record, locks: Locks): Selection | undefined {
	const lock = [...locks.locks, ...locks.conditions].find((each) => each.worst && String(each.worst.ts) === String(record.worst_ts));
	return lock?.worst ? lasting(lock.worst.ts, lock.worst.wait_ns, { tid: lock.worst.tid, name: lock.name, kind: "lock", lane: "lock", depth: 0 }) : undefined;
}
