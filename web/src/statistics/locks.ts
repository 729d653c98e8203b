// The Locks part of the Statistics view: the locks, who waited and who held, and any cycles.

import { get, Query } from "../api/client";
import { Cell, Cycle, Locks, Report, Table } from "../api/types";
import { Child, el } from "../base/dom";
import { plural, threadName } from "../base/format";
import { goTo } from "../shell/moves";
import { shown } from "./reports";
import { column, Record, withFirst } from "./table";
import { barSelection, lockSelection } from "./worst";

const MOST_STACKS = 200;

function calls(stack: string[]): string {
	return stack.join(" ← ") || "(unknown)";
}

function stackTable(locks: Locks, key: "waiters" | "holders", title: string): Table {
	const rows = locks.locks.flatMap((lock) => (lock[key] ?? []).map((each): Cell[] => [lock.name, each.wait_ns, each.count, calls(each.stack)]));
	return {
		key, title, left_out: Math.max(0, rows.length - MOST_STACKS),
		columns: [column("name", "Lock", "text"), column("wait_ns", "Waited", "duration"), column("count", "Waits", "count"), column("stack", "Stack", "text")],
		rows: rows.sort((a, b) => Number(b[1]) - Number(a[1])).slice(0, MOST_STACKS),
	};
}

function cycleTable(cycles: Cycle[], key: string, title: string): Table {
	const titles = ["Thread", "Holds", "Taken in", "Wants", "In"];
	return {
		key, title,
		columns: [column("cycle", "Cycle", "id"), ...titles.map((each) => column(each, each, "text"))],
		rows: cycles.flatMap((cycle, i) => cycle.steps.map(({ holds, wants }) =>
			[i + 1, threadName(wants.comm, wants.tid), holds.name, calls(holds.stack), wants.name, calls(wants.stack)])),
	};
}

function waitingTable({ waiting = [] }: Locks): Table {
	return {
		key: "waiting", title: "Still waiting at the end",
		columns: [column("thread", "Thread", "text"), column("name", "Lock", "text"), column("for_ns", "For", "duration"),
			column("stack", "In", "text"), column("holders", "Held by", "text")],
		rows: waiting.map((wait) =>
			[threadName(wait.comm, wait.tid), wait.name, wait.for_ns, calls(wait.stack), wait.holders.map(({ comm, tid }) => threadName(comm, tid)).join(", ")]),
	};
}

function realtimeTable({ realtime = [] }: Locks): Table {
	return {
		key: "realtime", title: "Taken by a real-time thread, with no priority inheritance",
		columns: [column("thread", "Thread", "text"), column("policy", "Policy", "text"), column("name", "Lock", "text"), column("stack", "In", "text")],
		rows: realtime.map((use) => [threadName(use.comm, use.tid), `${use.policy} ${use.priority}`, use.name, calls(use.stack)]),
	};
}

export async function locksReport(range: Query, signal: AbortSignal): Promise<Child[]> {
	const report = await get<Report<Locks>>("locks", range, signal);
	const locks = report.result;
	const deadlocks = locks?.deadlocks ?? [];
	const tables = !locks ? [] : [
		cycleTable(deadlocks, "deadlocks", "Deadlocks"),
		cycleTable(locks.inversions ?? [], "inversions", "Locks taken in both orders"),
		waitingTable(locks),
		...(report.tables ?? []).map((table) => withFirst("name", table)),
		stackTable(locks, "waiters", "Where threads waited"),
		stackTable(locks, "holders", "Where the lock was held meanwhile"),
		realtimeTable(locks),
	];
	const row = (record: Record) => {
		const selection = locks && record.worst_ts ? lockSelection(record, locks) : undefined;
		return selection && (() => goTo(selection));
	};
	return shown({ ...report, tables }, ({ key }) => ({ row, bar: (worst) => goTo(barSelection(worst, "locks", key)) }),
		deadlocks.length > 0 && el("p", { class: "caveat" }, `The recording ended in ${plural(deadlocks.length, "deadlock")}.`));
}
