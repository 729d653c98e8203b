// A border between two panes that can be dragged, or moved with the arrow keys.

import { clamp, el } from "../base/dom";
import { onDrag } from "../base/drag";

/** Sizes `pane`, which lies below or to the right of it. */
export function splitter(pane: HTMLElement, dimension: "width" | "height", label: string): HTMLElement {
	const upright = dimension === "width";
	const element = el("div", {
		class: "splitter", role: "separator", tabindex: 0, "aria-label": label,
		"aria-orientation": upright ? "vertical" : "horizontal",
	});
	const size = (of: Element | null) => of?.getBoundingClientRect()[dimension] ?? 1;
	const resize = (pixels: number) => {
		pane.style.flexBasis = `${clamp((100 * pixels) / size(pane.parentElement), 6, 90)}%`;
	};
	onDrag(element, () => {
		const before = size(pane);
		return { move: (dx, dy) => resize(before - (upright ? dx : dy)) };
	});
	element.addEventListener("keydown", (event) => {
		const step = { ArrowUp: 40, ArrowLeft: 40, ArrowDown: -40, ArrowRight: -40 }[event.key];
		if (step) resize(size(pane) + step);
	});
	return element;
}
