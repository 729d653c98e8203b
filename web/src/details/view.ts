// The Details view: all that is known of the selection.

import { get, Latest } from "../api/client";
import { EventDetails, Events, TraceEvent } from "../api/types";
import { button, el, emptyState, fill, swatch } from "../base/dom";
import { count, duration, threadName, visible } from "../base/format";
import { timeOfDay } from "../base/time";
import { problemText } from "../shell/messages";
import { zoomToSelection } from "../shell/moves";
import { Selection, state, watch } from "../shell/state";
import { lookOf } from "../timeline/looks";
import { eventParts, pairs } from "./event";
import { explanation } from "./why";

/** `why` reads the trace, so it waits this long in case the selection moves on. */
const SETTLE_MS = 100;
/** The kinds of selection that are no span of a timeline. */
const UNDRAWN: Record<string, string | undefined> = { case: "Worst case", hold: "While another waited" };

/** The event that a selection names; for a worst case, the one that it begins or ends with. */
async function eventOf(chosen: Selection, signal: AbortSignal): Promise<EventDetails | undefined> {
	let id = chosen.event;
	if (!id && chosen.kind && chosen.kind !== "hold" && chosen.row === undefined) {
		const lock = chosen.kind === "lock";
		const ts = lock ? chosen.end : chosen.ts;
		const { events } = await get<Events>("events", { begin: ts, end: ts, limit: 20, select: lock ? "traza:lock_wait" : "" }, signal);
		id = (events.find((event) => (event.tid ?? event.on_cpu?.tid) === chosen.tid) ?? events[0])?.id;
	}
	return id ? get<EventDetails>("event", { id }, signal) : undefined;
}

function threadOf(chosen: Selection, event: TraceEvent | undefined): string {
	if (event?.on_cpu && (event.on_cpu.tid ?? undefined) === chosen.tid && !chosen.resource) return visible(event.on_cpu.text);
	return threadName(event?.tid === chosen.tid ? event?.comm : "", chosen.tid);
}

function heading(chosen: Selection, event: TraceEvent | undefined): HTMLElement[] {
	const look = chosen.kind && !UNDRAWN[chosen.kind] ? lookOf(chosen.lane, { text: chosen.name ?? "", class: chosen.kind }) : undefined;
	const lasts = (chosen.end ?? chosen.ts) - chosen.ts;
	const title = chosen.name ?? event?.name ?? timeOfDay(chosen.ts);
	const kind = look?.title ?? UNDRAWN[chosen.kind ?? ""] ?? (event ? "Event" : "Moment");
	return [
		el("h2", {}, look && swatch(`var(--${look.fill})`), el("span", {}, visible(title)), el("small", {}, kind)),
		pairs([
			["Duration", lasts > 0 && el("span", { title: `${count(String(lasts))} ns` }, duration(lasts))],
			[lasts > 0 ? "Began" : "Time", el("span", { class: "code" }, timeOfDay(chosen.ts))],
			["Thread", threadOf(chosen, event)],
			["Process", !chosen.name && String(event?.pid ?? "")],
			["CPU", String(event?.cpu ?? "")],
		], "facts"),
	];
}

function explicable(chosen: Selection): boolean {
	return chosen.end !== undefined && (chosen.kind === "scope" || (chosen.kind === "syscall" && chosen.lane === "syscall"));
}

export class DetailsView {
	readonly element: HTMLElement;
	private readonly head = el("div");
	private readonly why = el("div", { id: "why" });
	private readonly rest = el("div");
	private readonly hint = emptyState("Nothing is selected", "Click a span, an event or a row of a report. Press ", el("kbd", {}, "?"), " for the keys.");
	private readonly zoom = button("Zoom to it", zoomToSelection, { title: "Zoom to the selection (F)" });
	private readonly loading = new Latest(this.rest, (problem) => fill(this.rest, el("p", { class: "caveat" }, problemText(problem))));
	private readonly explaining = new Latest(this.why, (problem) => fill(this.why, el("p", { class: "note" }, problemText(problem))));
	private shown?: { chosen: Selection | null; generation: number };

	constructor() {
		const content = el("div", { class: "scroller", tabindex: 0, "aria-label": "Details" }, this.hint, this.head, this.why, this.rest);
		this.element = el("aside", { id: "details", class: "pane" },
			el("div", { class: "bar" }, el("h2", {}, "Details"), el("div", { class: "tools" }, this.zoom)), el("div", { class: "stage" }, content));
		watch(["selection", "trace"], () => this.show());
	}

	private show(): void {
		const chosen = state.trace.open ? state.selection : null;
		if (this.shown?.chosen === chosen && this.shown.generation === state.trace.generation) return;
		this.shown = { chosen, generation: state.trace.generation };
		this.hint.hidden = !!chosen;
		this.zoom.hidden = !chosen;
		this.loading.cancel();
		this.explaining.cancel();
		[this.head, this.why, this.rest].forEach((part) => fill(part));
		if (!chosen) return;
		if (chosen.name) fill(this.head, ...heading(chosen, undefined));
		this.loading.run(async (signal) => {
			const details = await eventOf(chosen, signal);
			fill(this.head, ...heading(chosen, details?.event));
			fill(this.rest, ...(details ? eventParts(details) : []));
		});
		if (!explicable(chosen)) return;
		const title = el("h3", {}, "Where its time went");
		fill(this.why, title, el("p", { class: "note" }, "Reading the trace…"));
		this.explaining.run(async (signal) => fill(this.why, title, ...(await explanation(chosen, signal))), SETTLE_MS);
	}
}
