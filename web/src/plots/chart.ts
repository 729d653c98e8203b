// One plot over the visible range.

import { Latest } from "../api/client";
import { Pen, Surface } from "../base/canvas";
import { Child, clamp, el, fill } from "../base/dom";
import { colour } from "../base/theme";
import { at, fractionOf, length, timeOfDay } from "../base/time";
import { Tip } from "../base/tooltip";
import { lackWords, problemText } from "../shell/messages";
import { choose } from "../shell/moves";
import { visibleRange } from "../shell/state";
import { addGestures } from "../timeline/gestures";
import { drawBackdrop, drawSelectedTime } from "../timeline/ruler";
import { Series, Source, Values } from "./sources";

const TOP = 20;
const BOTTOM = 6;
const PATIENCE_MS = 400;

/** Turns a series' indices and values into pixels. */
interface Scales {
	x(index: number): number;
	y(value: number): number;
}

function extremes(values: Values): [number, number] | undefined {
	const known = values.filter((value): value is number => value !== null);
	return known.length ? [Math.min(...known), Math.max(...known)] : undefined;
}

/** The values that get a line and a label. They are round, and the first and the last hold all the rest. */
function levelsOf({ spread, values, ceiling }: Series): number[] {
	if (ceiling) return [0, ceiling / 2, ceiling];
	const [least, most] = extremes([...(spread?.low ?? [0]), ...(spread?.high ?? values)]) ?? [0, 1];
	// A finer step would be lost in a double.
	const rough = Math.max((most - least || Math.abs(least) || 1) / 3, Math.abs(most) * 1e-12);
	const power = 10 ** Math.floor(Math.log10(rough));
	const step = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10);
	const first = Math.floor(least / step);
	return Array.from({ length: Math.min(Math.max(Math.ceil(most / step) - first, 1), 5) + 1 }, (_, i) => (first + i) * step);
}

function drawArea(pen: Pen, values: Values, { x, y }: Scales): void {
	pen.beginPath();
	values.forEach((value, i) => {
		pen.lineTo(x(i), y(value ?? 0));
		pen.lineTo(x(i + 1), y(value ?? 0));
	});
	pen.stroke();
	pen.lineTo(x(values.length), y(0));
	pen.lineTo(x(0), y(0));
	pen.globalAlpha = 0.25;
	pen.fill();
}

/** Means as points joined by a faint line, each on a bar from its least to its most. */
function drawPoints(pen: Pen, { values, spread }: Series, { x, y }: Scales): void {
	const radius = values.filter((value) => value !== null).length > 150 ? 1 : 2;
	pen.beginPath();
	values.forEach((value, i) => {
		if (value === null) return;
		const [top, bottom] = [y(spread?.high[i] ?? value), y(spread?.low[i] ?? value)];
		pen.globalAlpha = 0.22;
		pen.fillRect(x(i), top, x(i + 1) - x(i), bottom - top);
		pen.globalAlpha = 1;
		pen.fillRect(x(i + 0.5) - radius, y(value) - radius, 2 * radius, 2 * radius);
		pen.lineTo(x(i + 0.5), y(value));
	});
	pen.globalAlpha = 0.45;
	pen.stroke();
}

export class Chart {
	readonly element: HTMLElement;
	readonly surface: Surface;
	private readonly figures = el("small", { class: "figures" });
	private readonly note = el("p", { class: "note" });
	private readonly request: Latest;
	private series?: Series;

	constructor(private readonly source: Source, scroller: HTMLElement, remove?: HTMLElement) {
		this.surface = new Surface(source.title, (pen) => this.draw(pen), () => this.load());
		const gutter = el("div", { class: "gutter" }, el("b", {}, source.title), el("small", {}, source.subtitle), this.figures, remove);
		this.element = el("div", { class: "chart" }, gutter, this.surface.canvas, this.note);
		this.request = new Latest(this.element, (problem) => this.show(undefined, problemText(problem)), PATIENCE_MS);
		addGestures(this.surface, { scroller, tip: (x) => this.tip(x), click: (x) => choose({ ts: this.timeAt(x) }) });
	}

	load(): void {
		const range = visibleRange();
		const width = clamp(Math.floor(this.surface.width / this.source.pixelsPerValue), 0, Math.min(length(range), 8192));
		this.surface.redraw();
		if (!width) return this.request.cancel();
		this.request.run(async (signal) => {
			const series = await this.source.load(range, width, signal);
			if (series.lacks?.length) this.show(undefined, ...series.lacks.flatMap(lackWords));
			else this.show(series, extremes(series.values) ? "" : "No event in this range has this field.");
		});
	}

	close(): void {
		this.request.cancel();
		this.surface.close();
	}

	private show(series: Series | undefined, ...note: Child[]): void {
		const { format } = this.source;
		const low = series && extremes(series.spread?.low ?? series.values)?.[0];
		const high = series && extremes(series.spread?.high ?? series.values)?.[1];
		this.series = series;
		this.element.classList.toggle("bare", !series);
		fill(this.note, ...note);
		fill(this.figures, low !== undefined && high !== undefined && `From ${format(low)} to ${format(high)}`);
		this.surface.redraw();
	}

	private timeAt(x: number): bigint {
		return at(visibleRange(), x / this.surface.width);
	}

	private tip(x: number): Tip | undefined {
		if (!this.series) return undefined;
		const pixel = Math.floor(fractionOf(this.series, this.timeAt(x)) * this.series.values.length);
		const near = [0, -1, 1, -2, 2, -3, 3].map((away) => pixel + away).find((each) => (this.series?.values[each] ?? null) !== null);
		const [title, ...lines] = near === undefined ? [] : this.series.describe(near);
		return title ? { title, lines: [...lines, timeOfDay(this.timeAt(x))] } : undefined;
	}

	private draw(pen: Pen): void {
		const { series, surface } = this;
		if (!series) return;
		const levels = levelsOf(series);
		const [least = 0, high = 1] = [levels[0], levels[levels.length - 1]];
		const left = fractionOf(visibleRange(), series.begin) * surface.width;
		const step = ((length(series) / length(visibleRange())) * surface.width) / series.values.length;
		const scales: Scales = {
			x: (index) => clamp(left + index * step, -1e4, 1e5),
			y: (value) => TOP + ((high - value) / (high - least)) * (surface.height - TOP - BOTTOM),
		};
		drawBackdrop(pen, surface);
		pen.fillStyle = colour("grid");
		for (const value of levels) pen.fillRect(0, Math.round(scales.y(value)), surface.width, 1);
		pen.save();
		pen.lineWidth = 1;
		pen.fillStyle = pen.strokeStyle = colour(this.source.hue);
		if (series.spread) drawPoints(pen, series, scales);
		else drawArea(pen, series.values, scales);
		pen.restore();
		for (const value of levels) this.labelLevel(pen, this.labelOf(value, levels), Math.round(scales.y(value)));
		drawSelectedTime(pen, surface);
	}

	/** In full, if the short forms would look alike. */
	private labelOf(value: number, levels: number[]): string {
		const { format } = this.source;
		return new Set(levels.map(format)).size === levels.length ? format(value) : String(Number(value.toPrecision(15)));
	}

	private labelLevel(pen: Pen, text: string, y: number): void {
		pen.strokeStyle = colour("surface");
		pen.lineWidth = 3;
		pen.lineJoin = "round";
		pen.strokeText(text, 5, y - 7);
		pen.fillStyle = colour("muted");
		pen.fillText(text, 5, y - 7);
	}
}
