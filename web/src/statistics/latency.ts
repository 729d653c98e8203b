// The Latency part of the Statistics view: what to time, and what `traza latency` answers.

import { get, Query } from "../api/client";
import { Cell, Latency, Report, Table } from "../api/types";
import { Completer, offerFrom } from "../base/completer";
import { Child, el, emptyState, textInput } from "../base/dom";
import { count, duration, fieldList, plural, threadName } from "../base/format";
import { queryBox } from "../events/query_box";
import { caveats, lackingState, sentence } from "../shell/messages";
import { goTo } from "../shell/moves";
import { traceNames } from "../shell/session";
import { state, update, watch } from "../shell/state";
import { histogram } from "./histogram";
import { column, Record, resultTable } from "./table";
import { caseSelection, slowest, Visit } from "./worst";

const WORST = 10;
const FIGURES = [["Min", "min_ns"], ["Mean", "mean_ns"], ["p50", "p50_ns"], ["p90", "p90_ns"], ["p99", "p99_ns"], ["Max", "max_ns"], ["Total", "total_ns"]] as const;

function bound(key: "scope" | "key" | "by", input: HTMLInputElement): HTMLInputElement {
	input.value = state[key];
	watch([key], () => (input.value = state[key]));
	return input;
}

export function latencyForm(): HTMLElement {
	const ask = (text: string, caret: number) => void traceNames().then((names) => {
		const offered = [...names.scopes.map((name) => ({ text: name, kind: "scope" })), ...names.events.map(({ name }) => ({ text: name, kind: "event" }))];
		scope.suggest(offerFrom(offered, text, caret));
	}, () => undefined);
	const scope: Completer = new Completer("scope", "Scope, system call or first event", "Scope, call or first event", ask, (text) => update({ scope: text }));
	const plain = (key: "key" | "by", label: string) => {
		const input = bound(key, textInput(label, { id: key, class: "code", placeholder: label }));
		input.addEventListener("change", () => update({ [key]: input.value.trim() }));
		return el("div", { class: "field short" }, input);
	};
	bound("scope", scope.input);
	return el("div", { class: "form" }, scope.element, queryBox("until", "select", "Last event", "Until an event"),
		plain("key", "Pair by field"), plain("by", "Group by field"), queryBox("where", "filter", "Filter", "Filter"));
}

function worstTable(result: Latency): Table {
	return {
		key: "worst", title: "Slowest",
		columns: [column("duration_ns", "Duration", "duration"), column("ts", "Began", "time"), column("thread", "Thread", "text"),
			column("fields", "Fields", "text"), column("index", "", "id", true)],
		rows: result.worst.map((pair, i) => [pair.duration_ns, pair.ts, threadName(pair.comm, pair.tid), fieldList(pair.fields), i]),
	};
}

function groupTable(result: Latency): Table {
	return {
		key: "groups", title: "Groups", left_out: result.group_count - result.groups.length,
		columns: [...result.by.map((name, i) => column(`key${i}`, name, "text")), column("count", "Count", "count"),
			...FIGURES.map(([title, key]) => column(key, title, "duration"))],
		rows: result.groups.map((group): Cell[] => [...group.key, group.count, ...FIGURES.map(([, key]) => group[key])]),
	};
}

function figures(result: Latency): HTMLElement {
	const figure = (title: string, key: string, text: string) => el("div", { "data-key": key }, el("dt", {}, title), el("dd", {}, text));
	return el("dl", { class: "figures" }, figure("Count", "count", count(result.count)), ...FIGURES.map(([title, key]) => figure(title, key, duration(result[key]))));
}

/** What to time until the user says: the selection, else one of the program's scopes, else a usual call. */
function likelyScope(scopes: string[]): string | undefined {
	const known = (name: string | undefined) => (name !== undefined && scopes.includes(name) ? name : undefined);
	return known(state.selection?.name) ?? scopes.find((name) => name.includes(":")) ?? known("read") ?? scopes[0];
}

export async function latencyReport(range: Query, visit: Visit, signal: AbortSignal): Promise<Child[]> {
	const { scopes } = await traceNames();
	const scope = state.scope || likelyScope(scopes);
	if (!scope) return [lackingState("Name two events to time from one to the other", state.trace.lacks?.scopes ?? [])];
	if (!state.scope) {
		update({ scope }, "restored");
		return [];
	}
	const query = { ...range, scope, until: state.until, key: state.key, filter: state.where };
	const { result, lacks, notes } = await get<Report<Latency>>("latency", { ...query, by: state.by, worst: WORST }, signal);
	if (!result) return [lackingState("Nothing to time", lacks ?? [])];
	const unmatched = result.unmatched > 0 && el("p", { class: "note" }, `${plural(result.unmatched, "event")} had no other half in this range.`);
	if (!result.count) return [...caveats(result), emptyState("No pairs", "No pair of these events lies wholly within this range."), unmatched];

	const whyName = !state.until && scopes.includes(scope) ? scope : undefined;
	const between = (low: Cell | undefined, high: Cell | undefined) => visit((later) => slowest({ ...query, min_ns: low, max_ns: high }, whyName, later));
	const toCase = (record: Record) => () => {
		const pair = result.worst[Number(record.index)];
		if (pair) goTo(caseSelection(pair, whyName));
	};
	return [
		...caveats(result),
		figures(result),
		histogram(result.buckets, (bar) => between(bar.low, bar.high)),
		result.groups.length > 0 && resultTable(groupTable(result), { row: (record) => () => between(record.max_ns, record.max_ns) }),
		resultTable(worstTable(result), { row: toCase }),
		unmatched,
		...(notes ?? []).map((note) => el("p", { class: "note" }, sentence(note))),
	];
}
