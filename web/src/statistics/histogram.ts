// A histogram of durations on a logarithmic axis. Each bar is a button.

import { Bucket } from "../api/types";
import { button, el } from "../base/dom";
import { count, duration, share } from "../base/format";
import { hideTip, showTip } from "../base/tooltip";

/** The durations from `low` to `high`, both included. */
export interface Bar {
	low: number;
	high: number;
	count: number;
}

const BARS = 48;
const LABEL_EVERY = 8;

/** Whole buckets go into bars, so that a bar's edges select exactly what it counts. */
function barsOf(buckets: Bucket[]): { bars: (Bar | undefined)[]; edge: (index: number) => number } {
	const least = Math.max(1, Number(buckets[0]?.low_ns));
	const span = Math.log(Math.max(Number(buckets[buckets.length - 1]?.high_ns) + 1, least * 2) / least);
	const bars = new Array<Bar | undefined>(BARS).fill(undefined);
	for (const bucket of buckets) {
		const index = Math.floor((BARS * Math.log(Math.max(1, Number(bucket.low_ns)) / least)) / span);
		const bar = (bars[index] ??= { low: Number(bucket.low_ns), high: 0, count: 0 });
		bar.high = Number(bucket.high_ns);
		bar.count += bucket.count;
	}
	return { bars, edge: (index) => least * Math.exp((span * index) / BARS) };
}

export function histogram(buckets: Bucket[], choose: (bar: Bar) => void): HTMLElement {
	const { bars, edge } = barsOf(buckets);
	const total = buckets.reduce((sum, bucket) => sum + bucket.count, 0);
	const most = Math.max(...bars.map((bar) => bar?.count ?? 0));
	const column = (bar: Bar | undefined) => {
		if (!bar) return el("span");
		const title = `${duration(bar.low)} to ${duration(bar.high)}`;
		const figures = `${count(bar.count)}, ${share(bar.count / total)}`;
		const block = el("i");
		const element = button(block, () => choose(bar), { "aria-label": `${title}: ${figures}`, "data-count": bar.count });
		// By the square root, so that the rare slow ones can be seen beside the usual ones.
		block.style.height = `${100 * Math.sqrt(bar.count / most)}%`;
		element.addEventListener("pointermove", (event) => showTip(event, { title, lines: [figures, "Click for the slowest of them"] }));
		element.addEventListener("pointerleave", hideTip);
		return element;
	};
	const labels = Array.from({ length: BARS / LABEL_EVERY }, (_, i) => el("span", {}, duration(edge(i * LABEL_EVERY))));
	return el("div", { class: "histogram" }, el("div", { class: "bars" }, ...bars.map(column)), el("div", { class: "labels" }, ...labels));
}
