// The Locks part of the Statistics view: the locks, who waited and who held, and any cycles.

import { get, Query } from "../api/client";
import { Cell, Cycle, Locks, Report, Table } from "../api/types";
import { Child, el } from "../base/dom";
import { plural, threadName } from "../base/format";
import { goTo } from "../shell/moves";
import { shown } from "./reports";
import { column, Record } from "./table";
import { lockSelection } from "./worst";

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

/** The command has the name last, since it can be long; here a long one is cut. */
function nameFirst(table: Table): Table {
	const at = table.columns.findIndex(({ key }) => key === "name");
	const moved = <Item>(items: Item[]) => [...items.slice(at, at + 1), ...items.filter((_, i) => i !== at)];
	return { ...table, columns: moved(table.columns), rows: table.rows.map(moved) };
}

export async function locksReport(range: Query, signal: AbortSignal): Promise<Child[]> {
	const report = await get<Report<Locks>>("locks", range, signal);
	const locks = report.result;
	const deadlocks = locks?.deadlocks ?? [];
	const tables = !locks ? [] : [
		cycleTable(deadlocks, "deadlocks", "Deadlocks"),
		cycleTable(locks.inversions ?? [], "inversions", "Locks taken in both orders"),
		...(report.tables ?? []).map(nameFirst),
		stackTable(locks, "waiters", "Where threads waited"),
		stackTable(locks, "holders", "Where the lock was held meanwhile"),
	];
	const row = (record: Record) => {
		const selection = locks && record.worst_ts ? lockSelection(record, locks) : undefined;
		return selection && (() => goTo(selection));
	};
	return shown({ ...report, tables }, () => ({ row }),
		deadlocks.length > 0 && el("p", { class: "caveat" }, `The recording ended in ${plural(deadlocks.length, "deadlock")}.`));
}
