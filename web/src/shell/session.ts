// Follows the open trace: its summaries' progress, its growth, and whether the server is still there.

import { get, post, Refusal } from "../api/client";
import { Names, Trace } from "../api/types";
import { setZone } from "../base/time";
import { state, TEXTS, update } from "./state";

type Listener = (trace: Trace, gone: boolean) => void;

const BUILDING_MS = 150;
const IDLE_MS = 2000;
const listeners: Listener[] = [];
let latest: Trace = state.trace;
let timer = 0;
let names: Promise<Names> | undefined;

/** Tells of every answer, whereas state.trace changes seldom. */
export function onNews(listener: Listener): void {
	listeners.push(listener);
}

function adopt(trace: Trace): void {
	latest = trace;
	setZone(trace.utc_offset_s ?? 0);
	if (trace.generation !== state.trace.generation) names = undefined;
	if (trace.generation !== state.trace.generation || trace.summaries?.state !== state.trace.summaries?.state) update({ trace });
	listeners.forEach((listener) => listener(trace, false));
	askLater();
}

function askLater(): void {
	clearTimeout(timer);
	timer = setTimeout(followTrace, latest.summaries?.state === "building" ? BUILDING_MS : IDLE_MS);
}

export async function followTrace(): Promise<void> {
	try {
		const trace = await get<Trace>("trace");
		if (trace.generation >= latest.generation) adopt(trace);
	} catch (error) {
		if (!(error instanceof Refusal)) throw error;
		listeners.forEach((listener) => listener(latest, true));
		clearTimeout(timer);
		timer = setTimeout(followTrace, IDLE_MS);
	}
}

export async function reloadTrace(): Promise<void> {
	const trace = await post<Trace>("reload");
	if (state.selection) update({ selection: { ...state.selection, row: undefined } }, "restored");
	adopt(trace);
}

export async function openTrace(id: number): Promise<void> {
	adopt(await post<Trace>("control/open", { id }));
	update({ ...TEXTS, range: null, selection: null, plots: [] });
}

/** The trace's events, fields and scopes. They are asked for once. */
export function traceNames(): Promise<Names> {
	names ??= get<Names>("names").catch((error) => {
		names = undefined;
		throw error;
	});
	return names;
}
