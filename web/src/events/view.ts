// The Events view: the table for the visible range, which follows the selection.

import { Query } from "../api/client";
import { TraceEvent } from "../api/types";
import { button, el, emptyState, fill } from "../base/dom";
import { contains } from "../base/time";
import { problemState, sentence } from "../shell/messages";
import { choose } from "../shell/moves";
import { Manner, state, summariesReady, visibleRange, watch } from "../shell/state";
import { queryBox } from "./query_box";
import { EventTable } from "./table";

/** The table waits this long for a pan or a zoom to end. */
const SETTLE_MS = 150;

export class EventsView {
	readonly element: HTMLElement;
	readonly tools: HTMLElement;
	private readonly message = el("div", { class: "message" });
	private readonly status = el("div", { class: "footnote", role: "status" });
	private readonly table = new EventTable({
		choose: (event) => this.choose(event),
		progress: (rows, searching, warnings) => this.progress(rows, searching, warnings),
		fail: (problem) => fill(this.message, problemState(problem)),
	});
	/** What the table was last opened for. */
	private opened = "";
	/** Whether rows were asked for before the summaries were ready. */
	private early = false;

	constructor() {
		this.element = el("section", { id: "events", role: "tabpanel" }, el("div", { class: "stage" }, this.table.element, this.message), this.status);
		this.tools = el("div", { class: "tools query" },
			queryBox("select", "select", "Events to take", "Events: db:*"),
			queryBox("exclude", "select", "Events to leave out", "Except"),
			queryBox("filter", "filter", "Filter", 'Filter: rows > 100 && $comm == "app*"'),
			button("First", () => this.table.open(this.query()), { title: "The first events of the range (Home)" }),
			button("Last", () => this.table.open(this.query(), "end"), { id: "last", title: "The last events of the range (End)" }));
		watch(["trace", "panel", "range", "select", "exclude", "filter", "selection"], (manner) => this.follow(manner));
	}

	private query(): Query {
		const { select, exclude, filter } = state;
		return { ...(state.range && visibleRange()), select, exclude, filter };
	}

	private follow(manner: Manner): void {
		if (state.panel !== "events" || !state.trace.open) {
			this.opened = "";
			return this.table.stop();
		}
		const wanted = [state.trace.generation, ...Object.values(this.query())].join("\n");
		const chosen = state.selection;
		// A wait for a lock has its event at its end.
		const time = chosen?.kind === "lock" || chosen?.kind === "condition" ? chosen.end : chosen?.ts;
		const inRange = time !== undefined && contains(visibleRange(), time) ? time : undefined;
		const found = this.table.mark((event) => (chosen?.event ? event.id === chosen.event : event.ts === String(time) && (event.tid ?? chosen?.tid) === chosen?.tid));
		this.catchUp();
		if (wanted === this.opened && (found || inRange === undefined)) return;
		this.opened = wanted;
		this.early = !summariesReady();
		this.table.open(this.query(), inRange, manner === "gesture" ? SETTLE_MS : 0);
	}

	private catchUp(): void {
		if (!this.early || !summariesReady() || !this.table.wantsThreads) return;
		this.early = false;
		this.table.learnThreads();
	}

	private choose(event: TraceEvent): void {
		choose({ ts: BigInt(event.ts ?? 0), event: event.id, tid: event.tid ?? event.on_cpu?.tid ?? undefined });
	}

	private progress(rows: number, searching: boolean, warnings: string[]): void {
		if (!searching) this.catchUp();
		const narrowed = state.select || state.exclude || state.filter;
		const why = `${narrowed ? "None passes the selectors and the filter" : "There are none"}${state.range ? " in this range; 0 shows the whole trace" : ""}.`;
		fill(this.message, !rows && (searching ? emptyState("Searching…") : emptyState("No events", why)));
		fill(this.status, ...warnings.map((warning) => el("p", { class: "caveat" }, sentence(warning))));
	}
}
