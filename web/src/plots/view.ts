// The Plots view: CPU use, the rate of events, and the fields that were asked for.

import { Latest } from "../api/client";
import { Names } from "../api/types";
import { button, dropdown, el, fill } from "../base/dom";
import { visible } from "../base/format";
import { problemText, unreadyState } from "../shell/messages";
import { traceNames } from "../shell/session";
import { state, summariesReady, update, watch } from "../shell/state";
import { onLosses } from "../timeline/losses";
import { ruler } from "../timeline/ruler";
import { Chart } from "./chart";
import { cpuUse, eventRate, fieldSource } from "./sources";

export function addPlot(event: string, field: string): void {
	update({ view: "plots", plots: [...new Set([...state.plots, `${event}|${field}`])] });
}

export class PlotsView {
	readonly element: HTMLElement;
	readonly tools: HTMLElement;
	private readonly scroller = el("div", { class: "scroller", tabindex: 0, "aria-label": "Plots" });
	private readonly cpu = new Chart(cpuUse, this.scroller);
	private readonly rate = new Chart(eventRate, this.scroller);
	private readonly fields = new Map<string, Chart>();
	private readonly event = dropdown("Event to plot", []);
	private readonly field = dropdown("Field to plot", []);
	private readonly add = button("Add plot", () => addPlot(this.event.value, this.field.value), { id: "add-plot", class: "primary" });
	private readonly status = el("span", { class: "status" });
	private readonly request: Latest;
	private names?: Names;

	constructor() {
		this.element = el("section", { id: "plots", role: "tabpanel" }, ruler(), el("div", { class: "stage" }, this.scroller));
		this.tools = el("div", { class: "tools" }, this.status, this.event, this.field, this.add);
		this.request = new Latest(this.tools, (problem) => fill(this.status, problemText(problem)));
		this.event.addEventListener("change", () => this.offerFields());
		const redraw = () => this.charts().forEach((chart) => chart.surface.redraw());
		watch(["trace", "view", "plots"], () => this.arrange());
		watch(["trace", "range"], () => this.charts().forEach((chart) => chart.load()));
		watch(["select", "exclude", "filter"], () => this.rate.load());
		watch(["selection"], redraw);
		onLosses(redraw);
	}

	private charts(): Chart[] {
		return [...this.fields.values(), ...(summariesReady() ? [this.cpu] : []), this.rate];
	}

	private arrange(): void {
		if (state.view !== "plots" || !state.trace.open) return;
		for (const [plot, chart] of this.fields) {
			if (state.plots.includes(plot)) continue;
			chart.close();
			this.fields.delete(plot);
		}
		for (const plot of state.plots.filter((each) => !this.fields.has(each))) {
			const remove = () => update({ plots: state.plots.filter((each) => each !== plot) });
			this.fields.set(plot, new Chart(fieldSource(plot), this.scroller, button("×", remove, { class: "plain dismiss", "aria-label": "Remove this plot" })));
		}
		fill(this.scroller, ...this.charts().map((chart) => chart.element), !summariesReady() && unreadyState());
		this.request.run(async () => this.offerEvents(await traceNames()));
	}

	private offerEvents(names: Names): void {
		if (names === this.names) return;
		this.names = names;
		const events = names.events.filter((event) => event.fields.some((field) => field.numeric)).map((event) => event.name);
		const own = (name: string) => Number(name.includes(":") && !name.startsWith("traza:"));
		fill(this.event, ...[...new Set(events)].sort().sort((a, b) => own(b) - own(a)).map((name) => el("option", { value: name }, visible(name))));
		fill(this.status, events.length ? "" : "No event of this trace has a numeric field");
		this.add.disabled = !events.length;
		this.offerFields();
	}

	private offerFields(): void {
		const fields = this.names?.events.filter((event) => event.name === this.event.value).flatMap((event) => event.fields) ?? [];
		const numeric = new Set(fields.filter((field) => field.numeric).map((field) => field.name));
		fill(this.field, ...[...numeric].map((name) => el("option", { value: name }, visible(name))));
	}
}
