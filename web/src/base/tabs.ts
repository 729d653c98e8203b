// A row of tabs, of which the arrow keys choose the next.

import { button, el } from "./dom";

export class Tabs {
	readonly element: HTMLElement;
	private readonly buttons = new Map<string, HTMLButtonElement>();

	constructor(kind: string, tabs: [id: string, title: string][], choose: (id: string) => void) {
		for (const [id, title] of tabs) this.buttons.set(id, button(title, () => choose(id), { role: "tab", "data-tab": id }));
		const all = [...this.buttons.values()];
		this.element = el("div", { class: kind, role: "tablist" }, ...all);
		this.element.addEventListener("keydown", (event) => {
			const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
			if (!step) return;
			const next = all[(all.indexOf(event.target as HTMLButtonElement) + step + all.length) % all.length];
			next?.focus();
			next?.click();
			event.preventDefault();
		});
	}

	mark(chosen: string): void {
		for (const [id, tab] of this.buttons) {
			tab.setAttribute("aria-selected", String(id === chosen));
			tab.tabIndex = id === chosen ? 0 : -1;
		}
	}
}
