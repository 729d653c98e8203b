// The names beside a timeline. Only those in sight have elements, so thousands of rows cost nothing.

import { button, el } from "../base/dom";
import { count, visible } from "../base/format";
import { Group, Item, Layout } from "./layout";
import { LANE_TITLES } from "./looks";

export class Names {
	readonly element = el("div", { class: "names" });
	private readonly made = new Map<Item, HTMLElement>();

	constructor(private readonly toggle: (group: Group) => void) {}

	show(layout: Layout, items: Item[], chosen: Item | undefined): void {
		this.element.style.height = `${layout.height}px`;
		for (const [item, element] of this.made) {
			if (items.includes(item)) continue;
			element.remove();
			this.made.delete(item);
		}
		let before: HTMLElement | undefined;
		for (const item of items) {
			const element = this.made.get(item) ?? this.make(layout, item);
			if (!element.isConnected) this.element.insertBefore(element, before ? before.nextSibling : this.element.firstChild);
			element.classList.toggle("chosen", item === chosen);
			before = element;
		}
	}

	private make(layout: Layout, item: Item): HTMLElement {
		const element = item.row ? this.row(item) : this.heading(item.group, layout.folded.has(item.group.key));
		element.style.top = `${item.top}px`;
		element.style.height = `${item.height}px`;
		this.made.set(item, element);
		return element;
	}

	private heading(group: Group, folded: boolean): HTMLElement {
		const element = button(el("b", {}, group.title), () => this.toggle(group),
			{ class: "group", tabindex: -1, title: group.title, "aria-expanded": String(!folded) });
		element.append(el("small", {}, count(group.rows.length)));
		return element;
	}

	private row({ row, lanes, top }: Item): HTMLElement {
		const name = visible(row?.name ?? "");
		const titles = lanes.filter((lane) => lanes.length > 1 && !lane.depth && LANE_TITLES[lane.kind]).map((lane) => {
			const title = el("i", { "data-lane": lane.kind }, LANE_TITLES[lane.kind]);
			title.style.top = `${lane.top - top}px`;
			title.style.lineHeight = `${lane.height}px`;
			return title;
		});
		return el("div", { class: "row", title: name, "data-tid": row?.tid ?? undefined },
			el("div", {}, el("span", {}, name), el("small", {}, String(row?.tid ?? ""))), ...titles);
	}
}
