// The ticks of a time axis. They fall on round times of day, so they match what `traza print` shows.

import { Pen } from "../base/canvas";
import { colour } from "../base/theme";
import { floorTo, fractionOf, length, Range, SECOND, timeOfDay, zoneOffset } from "../base/time";

export interface Tick {
	x: number;
	label: string;
}

const LONG_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

function stepFor(least: number): bigint {
	for (let power = 1; power < 1e9; power *= 10) {
		const step = [power, 2 * power, 5 * power].find((each) => each >= least);
		if (step) return BigInt(step);
	}
	const seconds = LONG_STEPS.find((each) => each * 1e9 >= least) ?? Math.ceil(least / 86400e9) * 86400;
	return BigInt(seconds) * SECOND;
}

function label(time: bigint, step: bigint): string {
	const text = timeOfDay(time);
	if (step >= SECOND) return text.slice(0, 8);
	const groups = step >= 1_000_000n ? 1 : step >= 1000n ? 2 : 3;
	return text.slice(5, 9) + [text.slice(9, 12), text.slice(12, 15), text.slice(15)].slice(0, groups).join("\u2009");
}

export function ticks(range: Range, width: number): Tick[] {
	const step = stepFor((length(range) * (length(range) < 20_000 ? 110 : 85)) / Math.max(width, 1));
	const found: Tick[] = [];
	for (let time = floorTo(range.begin + zoneOffset(), step) - zoneOffset(); time <= range.end; time += step) {
		if (time >= range.begin) found.push({ x: Math.round(fractionOf(range, time) * width), label: label(time, step) });
	}
	return found;
}

/** Draws the axis in a strip at the top. A label that would be cut, or reach into `taken`, is left out. */
export function drawTicks(pen: Pen, range: Range, width: number, height: number, taken?: [number, number]): void {
	for (const tick of ticks(range, width)) {
		const right = tick.x + 5 + pen.measureText(tick.label).width;
		pen.fillStyle = colour("border-strong");
		pen.fillRect(tick.x, height - 14, 1, 14);
		pen.fillStyle = colour("muted");
		if (right <= width && !(taken && right > taken[0] && tick.x < taken[1])) pen.fillText(tick.label, tick.x + 5, height - 9);
	}
}
