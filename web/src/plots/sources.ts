// What can be plotted, each as values for the pixels of a range.

import { exactly, get } from "../api/client";
import { CpuUse, Density, Lack, Plot } from "../api/types";
import { brief, duration, plural, share, visible } from "../base/format";
import { Whole } from "../base/json";
import { length, Range } from "../base/time";
import { state } from "../shell/state";

export type Values = (number | null)[];

export interface Series extends Range {
	values: Values;
	/** The least and the most within each pixel. A series that has them is drawn as points. */
	spread?: { low: Values; high: Values };
	/** The top of the axis, if it does not follow the values. */
	ceiling?: number;
	/** What to say of one pixel; the first line is its title. */
	describe(pixel: number): string[];
	lacks?: Lack[];
}

export interface Source {
	title: string;
	subtitle: string;
	hue: string;
	pixelsPerValue: number;
	format(value: number): string;
	load(range: Range, width: number, signal: AbortSignal): Promise<Series>;
}

function rangeOf(answer: { begin_ts: string; end_ts: string }): Range {
	return { begin: BigInt(answer.begin_ts), end: BigInt(answer.end_ts) + 1n };
}

export const cpuUse: Source = {
	title: "CPU use",
	subtitle: "100% is one CPU",
	hue: "running",
	pixelsPerValue: 3,
	format: (value) => `${Math.round(value * 100)}%`,
	async load(range, width, signal) {
		const use = await get<CpuUse>("cpu", { ...range, width }, signal);
		const busiest = (pixel: number) =>
			use.series.map(({ name, busy }) => ({ name, busy: busy[pixel] ?? 0 })).sort((a, b) => b.busy - a.busy).slice(0, 8);
		return {
			...rangeOf(use), values: use.total, ceiling: use.series.length, lacks: use.series.length ? [] : use.lacks,
			describe: (pixel) => [share(use.total[pixel] ?? 0), ...busiest(pixel).map(({ name, busy }) => `${name}: ${share(busy)}`)],
		};
	},
};

export const eventRate: Source = {
	title: "Events a second",
	subtitle: "Those that the Events table takes",
	hue: "density",
	pixelsPerValue: 3,
	format: brief,
	async load(range, width, signal) {
		const { select, exclude, filter } = state;
		const density = await get<Density>("density", { ...range, width, select, exclude, filter }, signal);
		const lasts = length(rangeOf(density)) / density.counts.length;
		const values = density.counts.map((events) => (events / lasts) * 1e9);
		return {
			...rangeOf(density), values,
			describe: (pixel) => [`${brief(values[pixel] ?? 0)} a second`, `${plural(Math.round(density.counts[pixel] ?? 0), "event")} in ${duration(lasts)}`],
		};
	},
};

/** `plot` is an element of state.plots. */
export function fieldSource(plot: string): Source {
	const cut = plot.lastIndexOf("|");
	const [event, field] = [plot.slice(0, Math.max(cut, 0)), plot.slice(cut + 1)];
	const numbers = (values: (Whole | null)[]) => values.map((value) => (value === null || !isFinite(Number(value)) ? null : Number(value)));
	return {
		title: visible(field),
		subtitle: visible(event),
		hue: "accent",
		pixelsPerValue: 2,
		format: /(_ns|\$duration)$/.test(field) ? duration : brief,
		async load(range, width, signal) {
			const answer = await get<Plot>("plot", { ...range, width, field, select: exactly(event) }, signal);
			const describe = (pixel: number) => {
				const events = answer.counts[pixel] ?? 0;
				if (events < 2) return events ? [`${visible(field)} = ${answer.max[pixel]}`] : [];
				const mean = Number(Number(answer.mean[pixel]).toPrecision(7));
				return [`${visible(field)}: mean ${mean}`, `From ${answer.min[pixel]} to ${answer.max[pixel]}`, plural(events, "event")];
			};
			return { ...rangeOf(answer), values: numbers(answer.mean), spread: { low: numbers(answer.min), high: numbers(answer.max) }, describe };
		},
	};
}
