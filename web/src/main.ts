// Puts the page together. Each view watches the shared state by itself.

import { el } from "./base/dom";
import { Tabs } from "./base/tabs";
import { startTheme } from "./base/theme";
import { ControlView } from "./control/view";
import { DetailsView } from "./details/view";
import { EventsView } from "./events/view";
import { PlotsView } from "./plots/view";
import { startAddress } from "./shell/address";
import { header } from "./shell/header";
import { startKeys } from "./shell/keys";
import { notices } from "./shell/notices";
import { followTrace } from "./shell/session";
import { splitter } from "./shell/splitter";
import { state, TEXTS, update, watch } from "./shell/state";
import { StatisticsView } from "./statistics/view";
import { Overview } from "./timeline/overview";
import { TimelineView } from "./timeline/view";

interface View {
	element: HTMLElement;
	/** Shown beside the tabs. */
	tools?: HTMLElement;
}

/** A pane that shows the one of its views whose element's id is in state[key]. */
function pane(key: "view" | "panel", views: Record<string, View>): HTMLElement {
	const all = Object.values(views);
	const titles = Object.entries(views).map(([title, view]): [string, string] => [view.element.id, title]);
	const tabs = new Tabs("tabs", titles, (id) => update({ [key]: id }));
	const show = () => {
		if (!titles.some(([id]) => id === state[key])) return update({ [key]: TEXTS[key] }, "restored");
		tabs.mark(state[key]);
		for (const view of all) {
			view.element.hidden = view.element.id !== state[key];
			view.tools?.toggleAttribute("hidden", view.element.hidden);
		}
	};
	watch([key], show);
	show();
	const bar = el("div", { class: "bar" }, tabs.element, ...all.map((view) => view.tools));
	return el("div", { class: "pane" }, bar, ...all.map((view) => view.element));
}

function start(): void {
	startTheme();
	startAddress();
	startKeys();
	const upper = pane("view", {
		Threads: new TimelineView("threads"),
		Resources: new TimelineView("resources"),
		Plots: new PlotsView(),
		Control: new ControlView(),
	});
	const tables = pane("panel", { Events: new EventsView(), Statistics: new StatisticsView() });
	const details = new DetailsView().element;
	const lower = el("div", { id: "lower" }, tables, splitter(details, "width", "Width of the details"), details);
	const main = el("main", {}, upper, splitter(lower, "height", "Height of the tables"), lower);
	document.body.append(header(), notices(), new Overview().element, main);
	watch(["trace", "view"], () => {
		document.body.classList.toggle("traceless", !state.trace.open);
		document.body.classList.toggle("controlling", state.view === "control");
		if (!state.trace.open && state.view !== "control") update({ view: "control" }, "restored");
	});
	void followTrace();
}

start();
