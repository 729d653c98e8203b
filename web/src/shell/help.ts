// The list of keys and gestures.

import { button, el } from "../base/dom";

const SECTIONS: Record<string, [keys: string, does: string][]> = {
	"Move": [
		["W|S", "Zoom in, out"],
		["A|D", "Pan left, right"],
		["F", "Zoom to the selection"],
		["0", "Show the whole trace"],
		["G", "Go to a time"],
		["Ctrl+V", "Go to a line of traza print"],
		["Alt+←", "Back to where you were"],
	],
	"Pointer": [
		["Wheel", "Zoom; over the names, scroll"],
		["Shift+Wheel", "Pan"],
		["Drag", "Pan; in the overview, choose a range"],
		["Shift+Drag", "Measure a range, and zoom to it"],
		["Click", "Select"],
		["Double click", "Zoom to it"],
	],
	"Views": [
		["1|2|3|4", "Threads, Resources, Plots, Control"],
		["5|6", "Events, Statistics"],
		["/", "Find a thread"],
		["E", "Filter the events"],
		["T", "Light or dark"],
		["?", "This list"],
	],
	"In a timeline or a table": [
		["Tab", "The next part of the page"],
		["↑|↓", "The lane or row above, below"],
		["←|→", "The span before, after"],
		["Enter", "Fold a process; go to a worst case"],
		["Home|End", "The first, the last"],
		["Esc", "Leave a box; select nothing"],
	],
};

function section(title: string, rows: [string, string][]): HTMLElement {
	const keys = (text: string) => el("dt", {}, ...text.split("|").map((key) => el("kbd", {}, key)));
	return el("section", {}, el("h3", {}, title), el("dl", {}, ...rows.flatMap(([key, does]) => [keys(key), el("dd", {}, does)])));
}

export function showHelp(): void {
	const close = () => dialog.close();
	const dialog: HTMLDialogElement = el("dialog", { id: "help", "aria-label": "Keys" },
		el("div", { class: "bar" }, el("h2", {}, "Keys"), button("×", close, { class: "plain icon", "aria-label": "Close" })),
		el("div", { class: "sections" }, ...Object.entries(SECTIONS).map(([title, rows]) => section(title, rows))));
	dialog.addEventListener("close", () => dialog.remove());
	dialog.addEventListener("click", (event) => event.target === dialog && close());
	dialog.addEventListener("keydown", (event) => {
		event.stopPropagation();
		if (event.key === "?") close();
	});
	document.body.append(dialog);
	dialog.showModal();
}
