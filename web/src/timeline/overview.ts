// The Overview: events over the whole trace, its losses, and the range that the other views show.

import { get, Latest } from "../api/client";
import { Density } from "../api/types";
import { hatch, Pen, Surface } from "../base/canvas";
import { button, clamp, el, fill } from "../base/dom";
import { Drag, onDrag } from "../base/drag";
import { brief, duration, plural } from "../base/format";
import { colour } from "../base/theme";
import { at, fractionOf, length, panned, timeOfDay } from "../base/time";
import { hideTip, showTip, Tip } from "../base/tooltip";
import { lossWords, problemText } from "../shell/messages";
import { choose, pan, showRange, zoom } from "../shell/moves";
import { bounds, state, update, visibleRange, watch } from "../shell/state";
import { drawTicks } from "./axis";
import { wheelPixels } from "./gestures";
import { lossAt, setLosses } from "./losses";

const AXIS = 18;
const GRIP = 5;
const BAR = 2;

export class Overview {
	readonly element: HTMLElement;
	private readonly surface = new Surface("Events over the whole trace", (pen) => this.draw(pen), () => this.load());
	private readonly shown = el("span", { id: "shown" });
	private readonly reset = button("Show all", () => update({ range: null }), { title: "Show the whole trace (0)" });
	private readonly request: Latest;
	private density?: Density;
	private problem = "";

	constructor() {
		const label = el("div", { class: "gutter" }, el("h2", {}, "Overview"), el("div", {}, this.shown, this.reset));
		const { canvas } = this.surface;
		this.element = el("section", { id: "overview" }, label, canvas);
		this.request = new Latest(this.element, (problem) => {
			this.density = undefined;
			this.problem = problemText(problem);
			this.surface.redraw();
		});
		watch(["trace"], () => this.load());
		watch(["trace", "range", "selection"], () => this.show());
		onDrag(canvas, (event) => this.drag(this.surface.locate(event).x));
		canvas.addEventListener("dblclick", () => update({ range: null }));
		canvas.addEventListener("pointerleave", hideTip);
		canvas.addEventListener("pointermove", (event) => {
			const { x } = this.surface.locate(event);
			canvas.style.cursor = { begin: "ew-resize", end: "ew-resize", inside: "grab", outside: "crosshair" }[this.partAt(x)];
			showTip(event, event.buttons ? undefined : this.tip(x));
		});
		canvas.addEventListener("wheel", (event) => {
			const { x, y } = wheelPixels(event);
			event.preventDefault();
			if (x) pan(x / 500);
			else zoom(Math.exp(y / 400));
		}, { passive: false });
	}

	private load(): void {
		const width = clamp(Math.floor(this.surface.width / BAR), 0, Math.min(length(bounds()), 8192));
		if (!state.trace.open || !width) return;
		this.request.run(async (signal) => {
			this.density = await get<Density>("density", { width }, signal);
			setLosses(this.density.losses);
			const total = this.density.counts.reduce((sum, each) => sum + each, 0);
			const about = this.density.approximate ? "about " : "";
			const losses = plural(this.density.losses.length, "gap");
			this.surface.canvas.ariaLabel = `${about}${plural(Math.round(total), "event")} over the whole trace, with ${losses}`;
			this.surface.redraw();
		});
	}

	private show(): void {
		fill(this.shown, state.range ? `${duration(length(visibleRange()))} shown` : "Drag to choose a range");
		this.reset.hidden = !state.range;
		this.surface.redraw();
	}

	private xOf(time: bigint): number {
		return fractionOf(bounds(), time) * this.surface.width;
	}

	private timeAt(x: number): bigint {
		return at(bounds(), clamp(x / this.surface.width, 0, 1));
	}

	private partAt(x: number): "begin" | "end" | "inside" | "outside" {
		const [left, right] = [this.xOf(visibleRange().begin), this.xOf(visibleRange().end)];
		if (!state.range || x < left - GRIP || x > right + GRIP) return "outside";
		if (right - left < 3 * GRIP) return "inside";
		return x < left + GRIP ? "begin" : x > right - GRIP ? "end" : "inside";
	}

	private drag(x: number): Drag {
		const range = visibleRange();
		const part = this.partAt(x);
		const fixed = part === "begin" ? range.end : part === "end" ? range.begin : this.timeAt(x);
		return {
			move: (dx) => {
				const moving = this.timeAt(x + dx);
				if (part === "inside") showRange(panned(range, ((dx / this.surface.width) * length(bounds())) / length(range)), "gesture");
				else showRange(moving < fixed ? { begin: moving, end: fixed } : { begin: fixed, end: moving }, "gesture");
			},
			click: () => {
				if (state.range) showRange(panned(range, fractionOf(range, this.timeAt(x)) - 0.5));
				else choose({ ts: this.timeAt(x) });
			},
		};
	}

	private tip(x: number): Tip | undefined {
		if (!this.density) return undefined;
		const { counts, approximate } = this.density;
		const events = counts[Math.floor((x / this.surface.width) * counts.length)] ?? 0;
		const lasts = length(bounds()) / counts.length;
		const loss = lossAt(this.timeAt(x), 2 * lasts);
		return {
			title: `${approximate ? "About " : ""}${plural(Math.round(events), "event")} in ${duration(lasts)}`,
			lines: [
				`${brief((events / lasts) * 1e9)} a second`,
				timeOfDay(this.timeAt(x)),
				loss ? `Lost here: ${lossWords({ lost: loss.events, lost_packets: loss.packets })}` : "",
			],
		};
	}

	private draw(pen: Pen): void {
		const { width, height } = this.surface;
		if (!state.trace.open) return;
		const [left, right] = [this.xOf(visibleRange().begin), this.xOf(visibleRange().end)];
		pen.fillStyle = colour("muted");
		if (!this.density) return pen.fillText(this.problem, 12, height / 2);
		drawTicks(pen, bounds(), width, AXIS);
		this.drawCounts(pen, left, right);
		for (const loss of this.density.losses) {
			const x = this.xOf(BigInt(loss.begin_ts));
			hatch(pen, Math.min(x, width - 2), AXIS, Math.max(2, this.xOf(BigInt(loss.end_ts)) - x), height);
		}
		if (state.range) this.drawWindow(pen, left, right);
		pen.fillStyle = colour("text");
		if (state.selection) pen.fillRect(Math.round(this.xOf(state.selection.ts)), AXIS, 1, height);
	}

	/** Heights go by the square root, so that a burst does not flatten everything else. */
	private drawCounts(pen: Pen, left: number, right: number): void {
		const { width, height } = this.surface;
		const counts = this.density?.counts ?? [];
		const most = Math.max(1, ...counts);
		counts.forEach((events, i) => {
			if (!events) return;
			const [x, next] = [Math.round((i * width) / counts.length), Math.round(((i + 1) * width) / counts.length)];
			const tall = Math.max(1.5, Math.sqrt(events / most) * (height - AXIS - 4));
			pen.fillStyle = colour(next >= left && x <= right ? "density" : "density-faint");
			pen.fillRect(x, height - tall, next - x, tall);
		});
	}

	private drawWindow(pen: Pen, left: number, right: number): void {
		const { height } = this.surface;
		pen.fillStyle = colour("accent-wash");
		pen.fillRect(left, 0, right - left, height);
		pen.fillStyle = colour("accent");
		for (const x of [Math.round(left), Math.round(right) - 1]) {
			pen.fillRect(x, 0, 1, height);
			pen.fillRect(x - 2, (height + AXIS) / 2 - 9, 5, 18);
		}
	}
}
