// Wheel, drag and hover on a canvas whose width is the visible range.

import { Surface } from "../base/canvas";
import { clamp, el, fill } from "../base/dom";
import { Drag, onDrag } from "../base/drag";
import { duration } from "../base/format";
import { at, length, panned, Range } from "../base/time";
import { hideTip, showTip, Tip } from "../base/tooltip";
import { pan, pointAt, showRange, zoom } from "../shell/moves";
import { visibleRange } from "../shell/state";

export interface Responses {
	tip?(x: number, y: number): Tip | undefined;
	click?(x: number, y: number): void;
	doubleClick?(): void;
	/** A drag scrolls it up and down. Without one, a drag chooses a range. */
	scroller?: HTMLElement;
}

/** Only one of the two is not 0. Shift turns the wheel sideways. */
export function wheelPixels(event: WheelEvent): { x: number; y: number } {
	const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
	const [x, y] = [event.deltaX * unit, event.deltaY * unit];
	if (Math.abs(x) > Math.abs(y)) return { x, y: 0 };
	return event.shiftKey ? { x: y, y: 0 } : { x: 0, y: clamp(y * (event.ctrlKey && Math.abs(y) < 50 ? 4 : 1), -400, 400) };
}

/** Shows the length of what is dragged over, and zooms to it at the end. */
function measuring(surface: Surface, x: number): Drag {
	const band = el("div", { class: "band" });
	const range = visibleRange();
	let chosen: Range = range;
	return {
		move(dx) {
			const box = surface.canvas.getBoundingClientRect();
			const other = clamp(x + dx, 0, box.width);
			const [left, right] = [Math.min(x, other), Math.max(x, other)];
			const bottom = surface.canvas.closest("section")?.getBoundingClientRect().bottom ?? box.bottom;
			chosen = { begin: at(range, left / box.width), end: at(range, right / box.width) };
			Object.assign(band.style, { left: `${box.left + left}px`, top: `${box.top}px`, width: `${right - left}px`, height: `${bottom - box.top}px` });
			fill(band, el("span", {}, duration(length(chosen))));
			document.body.append(band);
		},
		end() {
			band.remove();
			showRange(chosen);
		},
	};
}

function panning(surface: Surface, scroller: HTMLElement): Drag {
	const range = visibleRange();
	const top = scroller.scrollTop;
	return {
		move(dx, dy) {
			scroller.scrollTop = top - dy;
			showRange(panned(range, -dx / surface.width), "gesture");
		},
	};
}

export function addGestures(surface: Surface, responses: Responses): void {
	const { canvas } = surface;
	onDrag(canvas, (event) => {
		const { x, y } = surface.locate(event);
		const drag = responses.scroller && !event.shiftKey ? panning(surface, responses.scroller) : measuring(surface, x);
		return { ...drag, click: () => responses.click?.(x, y) };
	});
	canvas.addEventListener("dblclick", () => responses.doubleClick?.());
	canvas.addEventListener("pointermove", (event) => {
		const { x, y } = surface.locate(event);
		pointAt(clamp(x / surface.width, 0, 1));
		showTip(event, event.buttons ? undefined : responses.tip?.(x, y));
	});
	canvas.addEventListener("pointerleave", () => {
		pointAt(undefined);
		hideTip();
	});
	canvas.addEventListener("wheel", (event) => {
		const { x, y } = wheelPixels(event);
		event.preventDefault();
		pointAt(surface.locate(event).x / surface.width);
		if (x) pan(x / surface.width);
		else zoom(Math.exp(y / 400));
	}, { passive: false });
}
