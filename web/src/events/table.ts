// A table of any length: it holds a window of rows, and slides it along as one scrolls.

import { get, Latest, Query } from "../api/client";
import { Events, Problem, TraceEvent } from "../api/types";
import { el, selectedText } from "../base/dom";
import { fieldList, threadName, visible } from "../base/format";
import { hueOf } from "../base/theme";
import { timeOfDay } from "../base/time";

const PAGE = 60;
const MOST_ROWS = 400;
/** The next page is loaded when an end of the window is this many pixels away. */
const NEAR = 300;
const LONGEST_TEXT = 400;
const DISORDERED = "time runs backward in this trace, so the table may skip events; traza print shows them all";
const COLUMNS = ["Time", "Event", "Thread", "CPU", "Fields"];

export interface Listener {
	choose(event: TraceEvent): void;
	/** Told after each page. `searching` is set while more is being looked for. */
	progress(rows: number, searching: boolean, warnings: string[]): void;
	fail(problem: Problem): void;
}

function rowOf(event: TraceEvent): HTMLTableRowElement {
	const name = el("td", { class: "name" }, visible(event.name));
	const text = event.text ?? fieldList(event.fields);
	name.style.setProperty("--swatch", `var(--${hueOf(event.name.replace(/_(begin|end)$/, ""))})`);
	return el("tr", { "data-id": event.id },
		el("td", { class: "code" }, event.ts === null ? "" : timeOfDay(event.ts)),
		name,
		el("td", {}, visible(event.on_cpu?.text ?? "") || threadName(event.comm, event.tid)),
		el("td", { class: "figure" }, String(event.cpu ?? "")),
		el("td", { class: "code" }, visible(text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text)));
}

export class EventTable {
	readonly element: HTMLElement;
	private readonly body = el("tbody");
	private readonly request: Latest;
	private readonly learning = new Latest(this.body, () => undefined);
	/** One for each row of the body, without their fields. */
	private events: TraceEvent[] = [];
	private query: Query = {};
	private previous: string | null = null;
	private next: string | null = null;
	private warnings: string[] = [];
	private isChosen: (event: TraceEvent) => boolean = () => false;

	constructor(private readonly listener: Listener) {
		const head = el("thead", {}, el("tr", {}, ...COLUMNS.map((title) => el("th", { class: title.toLowerCase() }, title))));
		this.element = el("div", { class: "scroller", tabindex: 0, "aria-label": "Events; the arrow keys choose one" }, el("table", { class: "events" }, head, this.body));
		this.request = new Latest(this.element, (problem) => listener.fail(problem));
		this.element.addEventListener("scroll", () => this.extendIfNear());
		this.element.addEventListener("keydown", (event) => this.key(event.key) && event.preventDefault());
		this.body.addEventListener("click", (click) => {
			const event = this.events[(click.target as Element).closest("tr")?.sectionRowIndex ?? -1];
			if (event && !selectedText()) listener.choose(event);
		});
	}

	/** Shows the events of `query` from a time, from their start, or up to their end. */
	open(query: Query, place?: bigint | "end", delay = 0): void {
		this.request.run(async (signal) => {
			const start = place === "end" ? { before: "end" } : { from: place };
			const page = await get<Events>("events", { ...query, ...start, limit: PAGE }, signal);
			this.query = query;
			this.events = [];
			this.body.replaceChildren();
			this.previous = page.previous;
			this.add(page, true);
			this.element.scrollTop = place === "end" ? this.element.scrollHeight : 0;
			if (typeof place === "bigint" && this.previous) {
				this.add(await get<Events>("events", { ...query, before: this.previous, limit: PAGE }, signal), false);
				this.element.scrollTop -= this.element.clientHeight / 3;
			}
			await this.extend(signal);
		}, delay);
	}

	/** Whether the summaries may know threads that its rows lack. */
	get wantsThreads(): boolean {
		return this.events.some((event) => event.tid === undefined && event.cpu !== undefined && !event.on_cpu);
	}

	/** Gives its rows their threads, and leaves them where they are. */
	learnThreads(): void {
		const [first, wanted] = [this.events[0], this.query];
		this.learning.run(async (signal) => {
			const { events } = await get<Events>("events", { ...wanted, from: first?.ts ?? undefined, limit: this.events.length + PAGE }, signal);
			const known = new Map(events.map((event) => [event.id, event]));
			this.events.forEach((event, i) => {
				event.on_cpu ??= known.get(event.id)?.on_cpu;
				if (event.on_cpu) this.body.rows[i]?.cells[2]?.replaceChildren(visible(event.on_cpu.text));
			});
			this.showThreads();
		});
	}

	stop(): void {
		this.request.cancel();
	}

	/** Highlights an event and scrolls to it. Returns whether it is in the window. */
	mark(isChosen: (event: TraceEvent) => boolean): boolean {
		this.isChosen = isChosen;
		this.body.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
		const row = this.body.rows[this.events.findIndex(isChosen)];
		row?.setAttribute("aria-selected", "true");
		row?.scrollIntoView({ block: "nearest" });
		return !!row;
	}

	private wanted(): Query | undefined {
		const { scrollTop, scrollHeight, clientHeight } = this.element;
		if (!clientHeight) return undefined;
		if (this.next && scrollHeight - scrollTop - clientHeight < NEAR) return { after: this.next };
		return this.previous && scrollTop < NEAR ? { before: this.previous } : undefined;
	}

	private extendIfNear(): void {
		if (!this.request.busy && this.wanted()) this.request.run((signal) => this.extend(signal));
	}

	private async extend(signal: AbortSignal): Promise<void> {
		for (let more; (more = this.wanted()); ) {
			this.listener.progress(this.events.length, true, this.warnings);
			this.add(await get<Events>("events", { ...this.query, ...more, limit: PAGE }, signal), "after" in more);
		}
		this.listener.progress(this.events.length, false, this.warnings);
	}

	/** Adds a page at one end, drops what is too much at the other, and keeps what is in sight still. */
	private add(page: Events, atEnd: boolean): void {
		const rows = page.events.map(rowOf);
		const events = page.events.map((event) => ({ ...event, fields: {}, text: undefined }));
		const steady = this.body.rows[atEnd ? this.body.rows.length - 1 : 0];
		const [before, scrolled] = [steady?.offsetTop ?? 0, this.element.scrollTop];
		const disordered = page.disordered || (!!steady && this.warnings.includes(DISORDERED));
		this.warnings = [...(page.warnings ?? []), ...(disordered ? [DISORDERED] : [])];
		rows[events.findIndex(this.isChosen)]?.setAttribute("aria-selected", "true");
		if (atEnd) {
			this.body.append(...rows);
			this.events.push(...events);
			this.next = page.next;
		} else {
			this.body.prepend(...rows);
			this.events.unshift(...events);
			this.previous = page.previous;
		}
		this.trim(atEnd);
		this.showThreads();
		if (steady) this.element.scrollTop = scrolled + steady.offsetTop - before;
	}

	private showThreads(): void {
		this.element.classList.toggle("threadless", this.events.every((event) => event.tid === undefined && !event.on_cpu));
	}

	private trim(atStart: boolean): void {
		const extra = this.events.length - MOST_ROWS;
		if (extra <= 0) return;
		const from = atStart ? 0 : MOST_ROWS;
		this.events.splice(from, extra);
		[...this.body.rows].slice(from, from + extra).forEach((row) => row.remove());
		if (atStart) this.previous = this.events[0]?.id ?? null;
		else this.next = this.events[MOST_ROWS - 1]?.id ?? null;
	}

	/** Returns whether the key meant something. */
	private key(key: string): boolean {
		const step = { ArrowUp: -1, ArrowDown: 1 }[key];
		if (step) {
			const index = this.events.findIndex(this.isChosen);
			const inSight = [...this.body.rows].findIndex((row) => row.offsetTop - row.offsetHeight >= this.element.scrollTop);
			const event = this.events[index < 0 ? inSight : index + step];
			if (event) this.listener.choose(event);
		} else if (key === "Home" || key === "End") this.open(this.query, key === "End" ? "end" : undefined);
		else return false;
		return true;
	}
}
