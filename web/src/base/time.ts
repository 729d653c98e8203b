// Moments are BigInts of nanoseconds from the clock's origin. Only differences become doubles.

import { Whole } from "./json";

export const SECOND = 1_000_000_000n;
/** Narrower than this, a range shows nothing more. */
const NARROWEST = 20n;

export interface Range {
	readonly begin: bigint;
	readonly end: bigint;
}

export function length(range: Range): number {
	return Number(range.end - range.begin);
}

export function whole(ns: number): bigint {
	return BigInt(Math.round(ns));
}

export function sameRange(a: Range, b: Range): boolean {
	return a.begin === b.begin && a.end === b.end;
}

export function contains(range: Range, time: bigint): boolean {
	return time >= range.begin && time <= range.end;
}

/** The moment at `fraction` of the way through. */
export function at(range: Range, fraction: number): bigint {
	return range.begin + whole(length(range) * fraction);
}

export function fractionOf(range: Range, time: bigint): number {
	return Number(time - range.begin) / length(range);
}

/** Slides the range into `bounds`, and shortens it only if it does not fit. */
export function within(range: Range, bounds: Range): Range {
	let width = range.end - range.begin;
	if (width < NARROWEST) width = NARROWEST;
	if (width >= bounds.end - bounds.begin) return bounds;
	let begin = range.begin < bounds.begin ? bounds.begin : range.begin;
	if (begin + width > bounds.end) begin = bounds.end - width;
	return { begin, end: begin + width };
}

/** Multiplies the length by `factor`, keeping the moment at the fraction `pivot` in its place. */
export function zoomed(range: Range, factor: number, pivot: number): Range {
	const exact = length(range) * factor;
	const width = Math.max(Number(NARROWEST), factor > 1 ? Math.ceil(exact) : Math.floor(exact));
	const begin = at(range, pivot) - whole(width * pivot);
	return { begin, end: begin + BigInt(width) };
}

export function panned(range: Range, fraction: number): Range {
	const shift = whole(length(range) * fraction);
	return { begin: range.begin + shift, end: range.end + shift };
}

export function centred(time: bigint, width: number): Range {
	const begin = time - whole(width / 2);
	return { begin, end: begin + whole(width) };
}

export function floorTo(time: bigint, step: bigint): bigint {
	return time - (((time % step) + step) % step);
}

/** Seconds east of UTC where the server runs, so that times read as `traza print` gives them there. */
let zone = 0;

export function setZone(secondsEast: number): void {
	zone = secondsEast;
}

export function zoneOffset(): bigint {
	return BigInt(zone) * SECOND;
}

/** "2026-03-01 14:03:27.840141002" */
export function dateAndTime(time: Whole | bigint): string {
	const local = BigInt(time) + zoneOffset();
	const second = floorTo(local, SECOND);
	const text = new Date(Number(second / 1_000_000n)).toISOString();
	return `${text.slice(0, 10)} ${text.slice(11, 19)}.${String(local - second).padStart(9, "0")}`;
}

/** "14:03:27.840141002" */
export function timeOfDay(time: Whole | bigint): string {
	return dateAndTime(time).slice(11);
}
