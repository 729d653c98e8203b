// The Threads and Resources views: which rows there are, or why there are none.

import { get, Latest } from "../api/client";
import { Problem, Row, Rows } from "../api/types";
import { button, el, emptyState, fill, textInput } from "../base/dom";
import { count, plural } from "../base/format";
import { lackingState, lackWords, lossWords, problemState, problemText, unreadyState } from "../shell/messages";
import { state, summariesReady, update, watch } from "../shell/state";
import { legend } from "./looks";
import { ruler } from "./ruler";
import { Tracks } from "./tracks";

const PAGE = 10_000;
/** Past this, a search finds the rest. */
const MOST_ROWS = 50_000;
const TYPING_MS = 120;

async function allRows(group: string, match: string, signal: AbortSignal): Promise<Rows> {
	let rows: Row[] = [];
	for (;;) {
		const page = await get<Rows>("rows", { group, match, offset: rows.length, limit: PAGE }, signal);
		rows = rows.concat(page.rows);
		if (!page.rows.length || rows.length >= Math.min(page.total, MOST_ROWS)) return { ...page, rows };
	}
}

export class TimelineView {
	readonly element: HTMLElement;
	readonly tools: HTMLElement;
	private readonly tracks = new Tracks((problem) => this.complain(problem));
	private readonly message = el("div", { class: "message" });
	private readonly legend = el("div", { class: "legend" });
	private readonly status = el("span", { class: "status" });
	private readonly request: Latest;
	/** What the rows were loaded for. */
	private loaded = { trace: state.trace, match: "" };

	constructor(private readonly group: "threads" | "resources") {
		const stage = el("div", { class: "stage" }, this.tracks.element, this.message);
		this.element = el("section", { id: group, role: "tabpanel" }, ruler(), stage, this.legend);
		this.tools = el("div", { class: "tools" }, this.status, ...(group === "threads" ? this.threadTools() : []),
			button("Fold all", () => this.tracks.toggleAll(), { title: "Fold or unfold every group" }));
		this.request = new Latest(this.element, (problem) => fill(this.message, problemState(problem)));
		watch(["trace", "view", "match"], () => this.load());
	}

	private threadTools(): HTMLElement[] {
		const search = textInput("Find a thread", { id: "match", type: "search", placeholder: "Find a thread or process", value: state.match });
		search.addEventListener("input", () => update({ match: search.value }, "gesture"));
		search.addEventListener("keydown", (event) => event.key === "Enter" && this.tracks.element.focus());
		watch(["match"], () => (search.value = state.match));
		watch(["selection"], (manner) => {
			const chosen = state.selection;
			// A worst case must not be hidden by an earlier search.
			if (manner === "step" && chosen?.kind && chosen.tid !== undefined && !this.tracks.has(chosen)) update({ match: "" }, "restored");
		});
		const arrows = el("input", { type: "checkbox", id: "arrows", checked: true });
		this.tracks.arrows = true;
		arrows.addEventListener("change", () => {
			this.tracks.arrows = arrows.checked;
			if (arrows.checked) this.tracks.reset();
			this.tracks.refresh();
		});
		return [el("label", { class: "check" }, arrows, "Arrows", this.tracks.crowded), search];
	}

	private complain(problem: Problem): void {
		fill(this.status, problemText(problem));
	}

	private load(): void {
		const match = this.group === "threads" ? state.match.trim() : "";
		const sameTrace = this.loaded.trace === state.trace;
		if (!sameTrace) {
			this.tracks.reset();
			this.tracks.setRows([]);
		}
		if (state.view !== this.group || !state.trace.open || (sameTrace && this.loaded.match === match)) return;
		this.loaded = { trace: state.trace, match };
		if (!summariesReady()) {
			this.request.cancel();
			return fill(this.message, unreadyState());
		}
		this.request.run(async (signal) => this.show(await allRows(this.group, match, signal), match), sameTrace ? TYPING_MS : 0);
	}

	private show({ rows, total, lacks }: Rows, match: string): void {
		const noun = this.group === "threads" ? "thread" : "resource";
		const lanes = new Set(rows.flatMap((row) => row.lanes.map((lane) => lane.kind)));
		const missing = lacks.slice(0, 1).map((lack) => el("span", { class: "lack" }, ...lackWords(lack)));
		this.tracks.setRows(rows);
		fill(this.status, rows.length < total ? `The first ${count(rows.length)} of ${plural(total, noun)}` : plural(total, noun));
		fill(this.legend, ...(rows.length ? [...legend(lanes, !!lossWords(state.trace)), ...missing] : []));
		if (rows.length) fill(this.message);
		else if (match) fill(this.message, emptyState("No thread matches", "The search looks at names of threads and processes, and at their ids."));
		else fill(this.message, lackingState(`No ${noun}s to show`, lacks));
	}
}
