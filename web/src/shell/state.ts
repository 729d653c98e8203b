// What all views share. Changing it tells those that watch; shell/address.ts keeps it in the address.

import { Trace } from "../api/types";
import { Range, within } from "../base/time";

/** A moment, an event, or something that lasts. Only `ts` is always known. */
export interface Selection {
	ts: bigint;
	end?: bigint;
	name?: string;
	/** The class of a timeline's label, such as "scope". */
	kind?: string;
	event?: string;
	tid?: number;
	/** The name of an interrupt or a device. */
	resource?: string;
	row?: number;
	lane?: string;
	depth?: number;
}

/** The parts that are plain text, with their defaults. */
export const TEXTS = {
	view: "threads",
	panel: "events",
	match: "",
	select: "",
	exclude: "",
	filter: "",
	report: "stats",
	/** "whole" if statistics are for the whole trace, whatever the range. */
	over: "",
	scope: "",
	until: "",
	key: "",
	by: "",
	where: "",
};

export interface State extends Record<keyof typeof TEXTS, string> {
	/** Null for the whole trace, however it grows. */
	range: Range | null;
	selection: Selection | null;
	/** Each is an event's name, "|" and a field. */
	plots: string[];
	/** Replaced only when views must load again: it is another trace, or its summaries are done. */
	trace: Trace;
}

/** A gesture makes many changes, which count as one step for Back. A restored change is no step. */
export type Manner = "step" | "gesture" | "restored";
type Watcher = (manner: Manner) => void;

const current: State = { ...TEXTS, range: null, selection: null, plots: [], trace: { open: false, generation: -1 } };
const watchers: { keys: (keyof State)[]; watcher: Watcher }[] = [];

export const state: Readonly<State> = current;

export function watch(keys: (keyof State)[], watcher: Watcher): void {
	watchers.push({ keys, watcher });
}

export function update(changes: Partial<State>, manner: Manner = "step"): void {
	const changed = (Object.keys(changes) as (keyof State)[]).filter((key) => changes[key] !== current[key]);
	Object.assign(current, changes);
	for (const { keys, watcher } of watchers) {
		if (keys.some((key) => changed.includes(key))) watcher(manner);
	}
}

/** The whole trace. It is never empty, so that it can be divided by. */
export function bounds(): Range {
	const begin = BigInt(state.trace.first_ts ?? 0);
	const end = BigInt(state.trace.last_ts ?? 0);
	return { begin, end: end > begin ? end : begin + 1n };
}

export function visibleRange(): Range {
	return state.range ? within(state.range, bounds()) : bounds();
}

export function summariesReady(): boolean {
	return state.trace.summaries?.state === "ready";
}
