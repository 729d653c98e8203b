// Figures and fields in words, with the units that the commands use.

import { isObject, Json, JsonObject, Whole } from "./json";

function threeDigits(value: number): string {
	return value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

export function duration(ns: Whole | bigint): string {
	const value = Number(ns);
	if (value < 0) return `-${duration(-value)}`;
	if (value < 999.5) return `${Math.round(value)} ns`;
	if (value < 999.5e3) return `${threeDigits(value / 1e3)} µs`;
	if (value < 999.5e6) return `${threeDigits(value / 1e6)} ms`;
	if (value < 600e9) return `${threeDigits(value / 1e9)} s`;
	return value < 7200e9 ? `${threeDigits(value / 60e9)} min` : `${threeDigits(value / 3600e9)} h`;
}

export function count(value: Whole): string {
	return String(value).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(value: Whole, noun: string): string {
	return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function size(bytes: Whole): string {
	let value = Number(bytes);
	if (value < 1024) return `${value} B`;
	const units = ["KiB", "MiB", "GiB", "TiB", "PiB"];
	while ((value /= 1024) >= 1024 && units.length > 1) units.shift();
	return `${threeDigits(value)} ${units[0]}`;
}

export function share(fraction: number): string {
	return `${(fraction * 100).toFixed(1)}%`;
}

/** A figure of any size in a few characters. */
export function brief(value: number): string {
	const magnitude = Math.abs(value);
	if (magnitude >= 1e15 || (magnitude > 0 && magnitude < 1e-3)) return value.toExponential(2);
	for (const [unit, letter] of [[1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"]] as const) {
		if (magnitude >= unit) return `${Number((value / unit).toPrecision(3))} ${letter}`;
	}
	return String(Number(value.toPrecision(3)));
}

/** Shows control characters, and those that would reverse the text around them. */
export function visible(text: string): string {
	return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
		const code = character.charCodeAt(0).toString(16);
		return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
	});
}

export function fieldValue(value: Json | undefined): string {
	if (typeof value === "string") return `"${visible(value)}"`;
	if (Array.isArray(value)) return `[${value.map(fieldValue).join(", ")}]`;
	if (!isObject(value)) return String(value);
	if (Array.isArray(value.labels) && "value" in value)
		return value.labels.length ? `${visible(value.labels.join(" | "))} (${value.value})` : String(value.value);
	return `{ ${fieldList(value)} }`;
}

export function fieldList(fields: JsonObject): string {
	return Object.entries(fields)
		.map(([name, value]) => `${visible(name)} = ${fieldValue(value)}`)
		.join(", ");
}

export function threadName(name: string | null | undefined, tid: Whole | null | undefined): string {
	if (tid === null || tid === undefined || Number(tid) < 0) return visible(name ?? "");
	return name ? `${visible(name)} (${tid})` : String(tid);
}
