// The time axis above timelines and plots, and what they all draw behind and over their content.

import { hatch, Pen, Surface } from "../base/canvas";
import { clamp, el, fill } from "../base/dom";
import { duration } from "../base/format";
import { colour } from "../base/theme";
import { at, fractionOf, timeOfDay } from "../base/time";
import { hideTip } from "../base/tooltip";
import { choose } from "../shell/moves";
import { state, visibleRange, watch } from "../shell/state";
import { drawTicks, ticks } from "./axis";
import { addGestures } from "./gestures";
import { allLosses } from "./losses";

/** Far enough outside a canvas not to be seen, and near enough for it to draw exactly. */
function xOf(time: bigint, width: number): number {
	return clamp(fractionOf(visibleRange(), time) * width, -10, width + 10);
}

export function drawBackdrop(pen: Pen, { width, height }: Surface): void {
	pen.fillStyle = colour("grid");
	for (const tick of ticks(visibleRange(), width)) pen.fillRect(tick.x, 0, 1, height);
	for (const loss of allLosses()) {
		const [left, right] = [xOf(loss.begin, width), xOf(loss.end, width)];
		if (right >= 0 && left <= width) hatch(pen, left, 0, Math.max(1, right - left), height);
	}
}

/** The left and right edges of the selection. */
export function selectedPixels(width: number): [number, number] | undefined {
	const chosen = state.selection;
	return chosen ? [Math.round(xOf(chosen.ts, width)), Math.round(xOf(chosen.end ?? chosen.ts, width))] : undefined;
}

export function drawSelectedTime(pen: Pen, { width, height }: Surface): void {
	const edges = selectedPixels(width);
	if (!edges) return;
	pen.fillStyle = colour("accent");
	pen.globalAlpha = 0.7;
	for (const x of new Set(edges)) pen.fillRect(x, 0, 1, height);
	pen.globalAlpha = 1;
}

/** Returns the left and right edges of its label. */
function drawSelectedLength(pen: Pen, { width, height }: Surface): [number, number] | undefined {
	const [left, right] = selectedPixels(width) ?? [];
	if (!state.selection || left === undefined || right === undefined || right < 0 || left > width) return undefined;
	const { ts, end } = state.selection;
	const text = end !== undefined && end > ts ? duration(end - ts) : timeOfDay(ts);
	const room = pen.measureText(text).width + 12;
	const x = clamp((left + right - room) / 2, 0, width - room);
	pen.fillStyle = colour("accent");
	pen.fillRect(left, height - 2, Math.max(1, right - left + 1), 2);
	pen.fillRect(x, height - 18, room, 17);
	pen.fillStyle = colour("on-accent");
	pen.fillText(text, x + 6, height - 9);
	return [x, x + room];
}

export function ruler(): HTMLElement {
	const start = el("div", { class: "gutter", title: "Where the visible range begins" });
	const surface: Surface = new Surface("Time", (pen) => {
		const taken = drawSelectedLength(pen, surface);
		pen.globalCompositeOperation = "destination-over";
		drawTicks(pen, visibleRange(), surface.width, surface.height, taken);
		pen.globalCompositeOperation = "source-over";
		fill(start, timeOfDay(visibleRange().begin));
	});
	const timeAt = (x: number) => at(visibleRange(), x / surface.width);
	addGestures(surface, {
		tip: (x) => ({ title: timeOfDay(timeAt(x)), lines: ["Drag to choose a range"] }),
		click: (x) => choose({ ts: timeAt(x) }),
	});
	watch(["range", "selection", "trace"], surface.redraw);
	watch(["range", "view"], hideTip);
	return el("div", { class: "ruler" }, start, surface.canvas);
}
