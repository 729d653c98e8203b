// The parts of the Statistics view that are tables: stats, and the kernel's reports.

import { exactly, get, Query } from "../api/client";
import { Report, Stats, Table } from "../api/types";
import { Child, el, emptyState } from "../base/dom";
import { plural } from "../base/format";
import { caveats, lackingState, lackWords, sentence } from "../shell/messages";
import { choose, goTo } from "../shell/moves";
import { state, update, visibleRange } from "../shell/state";
import { Links, Record, resultTable, withFirst } from "./table";
import { barSelection, rowSelection, slowest, Visit, withThread, worstTime } from "./worst";

function showHistogram(scope: string): void {
	update({ report: "latency", scope, until: "", key: "", by: "", where: "" });
}

/** A report's tables, between its warnings and its notes. */
export function shown<Result>(report: Report<Result>, linksOf: (table: Table) => Links, ...first: Child[]): Child[] {
	if (!report.result) return [lackingState("Nothing to report", report.lacks ?? [])];
	const tables = report.tables?.filter((table) => table.rows.length) ?? [];
	return [
		...caveats(report.result),
		...first,
		...tables.map((table) => resultTable(table, linksOf(table))),
		!tables.length && emptyState("Nothing in this range"),
		...(report.lacks ?? []).map((lack) => el("p", { class: "note" }, ...lackWords(lack))),
		...(report.notes ?? []).map((note) => el("p", { class: "note" }, sentence(note))),
	];
}

export async function statsReport(range: Query, visit: Visit, signal: AbortSignal): Promise<Child[]> {
	const { select, exclude, filter } = state;
	const report = await get<Report<Stats>>("stats", { ...range, select, exclude, filter }, signal);
	const scopes: Links = {
		row: ({ name }) => () => visit((later) => slowest({ ...range, scope: exactly(String(name)) }, String(name), later)),
		histogram: ({ name }) => showHistogram(exactly(String(name))),
	};
	const events: Links = { row: ({ name }) => () => update({ panel: "events", select: exactly(String(name)) }) };
	const narrowed = select || exclude || filter ? ", of those that the Events table takes" : "";
	report.tables?.sort((a, b) => Number(b.key === "scopes") - Number(a.key === "scopes"));
	return shown(report, (table) => (table.key === "scopes" ? scopes : events),
		el("p", { class: "note total" }, `${plural(report.result?.events ?? 0, "event")}${narrowed}`));
}

export async function kernelReport(name: string, range: Query, visit: Visit, signal: AbortSignal): Promise<Child[]> {
	const toThread = ({ tid, pid }: Record) => {
		const thread = tid ?? pid;
		return typeof thread === "number" ? () => choose({ ts: visibleRange().begin, tid: thread }) : undefined;
	};
	const report = await get<Report<object>>("report", { ...range, name }, signal);
	const toCase = (record: Record) => () => visit(async (later) => {
		const selection = rowSelection(record, name, report.tables ?? []);
		return selection && withThread(selection, later);
	});
	const tables = report.tables?.map((table) => (table.key === "files" ? withFirst("file", table) : table));
	return shown({ ...report, tables }, (table) => ({
		bar: (worst) => goTo(barSelection(worst, name, table.key)),
		row: (record) => (worstTime(record) === undefined ? toThread(record) : toCase(record)),
		histogram: name === "syscalls" && table.key === "calls" ? (record) => showHistogram(String(record.call)) : undefined,
	}));
}
