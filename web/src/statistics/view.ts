// The Statistics view: one report at a time, for the visible range or the whole trace.

import { Latest, Query } from "../api/client";
import { Child, el, fill } from "../base/dom";
import { Tabs } from "../base/tabs";
import { hideTip } from "../base/tooltip";
import { problemState } from "../shell/messages";
import { goTo } from "../shell/moves";
import { Manner, state, update, visibleRange, watch } from "../shell/state";
import { latencyForm, latencyReport } from "./latency";
import { locksReport } from "./locks";
import { kernelReport, statsReport } from "./reports";
import { Visit } from "./worst";

const REPORTS: [string, string][] = [
	["stats", "Summary"], ["latency", "Latency"], ["locks", "Locks"], ["cpu", "CPU"],
	["sched", "Scheduling"], ["syscalls", "System calls"], ["irq", "Interrupts"], ["io", "I/O"],
];
/** A report reads the trace, so it waits this long for a pan or a zoom to end. */
const SETTLE_MS = 350;

export class StatisticsView {
	readonly element: HTMLElement;
	readonly tools: HTMLElement;
	private readonly tabs = new Tabs("pills", REPORTS, (report) => update({ report }));
	private readonly whole = el("input", { type: "checkbox", id: "whole" });
	private readonly form = latencyForm();
	private readonly content = el("div", { class: "scroller report" });
	private readonly request = new Latest(this.content, (problem) => fill(this.content, problemState(problem)));
	private readonly visiting: Latest;
	/** What the content was last loaded for. */
	private loaded = "";

	constructor() {
		this.element = el("section", { id: "statistics", role: "tabpanel" }, this.form, el("div", { class: "stage" }, this.content));
		this.tools = el("div", { class: "tools reports" }, this.tabs.element,
			el("label", { class: "check", title: "Keep the figures of the whole trace while you move about" }, this.whole, "Whole trace"));
		this.visiting = new Latest(this.element, (problem) => this.content.prepend(problemState(problem)));
		this.whole.addEventListener("change", () => update({ over: this.whole.checked ? "whole" : "" }));
		watch(["trace", "panel", "range", "report", "over", "select", "exclude", "filter", "scope", "until", "key", "by", "where"], (manner) => this.load(manner));
	}

	private readonly visit: Visit = (find) => this.visiting.run(async (signal) => {
		const selection = await find(signal);
		if (selection) goTo(selection);
	});

	private report(range: Query, signal: AbortSignal): Promise<Child[]> {
		switch (state.report) {
		case "stats": return statsReport(range, this.visit, signal);
		case "latency": return latencyReport(range, this.visit, signal);
		case "locks": return locksReport(range, signal);
		default: return kernelReport(state.report, range, this.visit, signal);
		}
	}

	private load(manner: Manner): void {
		this.tabs.mark(state.report);
		this.whole.checked = state.over === "whole";
		this.form.hidden = state.report !== "latency";
		if (state.panel !== "statistics" || !state.trace.open) {
			if (this.request.busy) this.loaded = "";
			return this.request.cancel();
		}
		const range: Query = state.range && !this.whole.checked ? { ...visibleRange() } : {};
		const { report, select, exclude, filter, scope, until, key, by, where } = state;
		const wanted = [report, state.trace.generation, range.begin, range.end, select, exclude, filter, scope, until, key, by, where].join("\n");
		if (wanted === this.loaded) return;
		if (!this.loaded.startsWith(`${report}\n`)) fill(this.content);
		this.loaded = wanted;
		this.request.run(async (signal) => {
			const parts = await this.report(range, signal);
			if (!signal.aborted) fill(this.content, ...parts);
			hideTip();
		}, manner === "gesture" ? SETTLE_MS : 0);
	}
}
