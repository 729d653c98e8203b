// Keeps the state in the address's fragment, so that reload, Back and a copied link all work.

import { Selection, State, state, TEXTS, update, watch } from "./state";

const TEXT_KEYS = Object.keys(TEXTS) as (keyof typeof TEXTS)[];
const GESTURE_ENDS_AFTER_MS = 250;

function encode(): string {
	const { range, selection: chosen } = state;
	const pairs: [string, string | number | bigint | undefined][] = [
		["begin", range?.begin],
		["end", range?.end],
		["at", chosen?.ts],
		["to", chosen?.end],
		...(["name", "kind", "event", "tid", "resource", "row", "lane", "depth"] as const).map((key) => pair(key, chosen?.[key])),
		...TEXT_KEYS.map((key) => pair(key, state[key] === TEXTS[key] ? undefined : state[key])),
		...state.plots.map((plot) => pair("plot", plot)),
	];
	return new URLSearchParams(pairs.flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]))).toString();
}

function pair<Value>(key: string, value: Value): [string, Value] {
	return [key, value];
}

/** What makes no sense is left out: an address may have been edited or cut. */
function decode(fragment: string): Partial<State> {
	const words = new URLSearchParams(fragment);
	const text = (key: string) => words.get(key) ?? undefined;
	const time = (key: string) => (/^-?\d{1,19}$/.test(text(key) ?? "") ? BigInt(text(key) ?? "") : undefined);
	const number = (key: string) => (time(key) === undefined ? undefined : Number(text(key)));
	const [begin, end, ts] = [time("begin"), time("end"), time("at")];
	const selection: Selection | null = ts === undefined ? null : {
		ts, end: time("to"), name: text("name"), kind: text("kind"), event: text("event"),
		tid: number("tid"), resource: text("resource"),
		row: number("row"), lane: text("lane"), depth: number("depth"),
	};
	return {
		...Object.fromEntries(TEXT_KEYS.map((key) => [key, text(key) ?? TEXTS[key]])),
		range: begin !== undefined && end !== undefined && begin < end ? { begin, end } : null,
		selection,
		plots: words.getAll("plot"),
	};
}

export function startAddress(): void {
	let timer = 0;
	const write = (fragment: string) => {
		timer = 0;
		if (fragment !== location.hash.slice(1)) history.pushState(null, "", `${location.pathname}#${fragment}`);
	};
	const restore = () => {
		clearTimeout(timer);
		timer = 0;
		update(decode(location.hash.slice(1)), "restored");
	};
	let unwritten = "";
	watch([...TEXT_KEYS, "range", "selection", "plots"], (manner) => {
		if (manner === "restored") return;
		clearTimeout(timer);
		if (manner === "step" && timer) write(unwritten);
		unwritten = encode();
		if (manner === "step") write(unwritten);
		else timer = setTimeout(() => write(unwritten), GESTURE_ENDS_AFTER_MS);
	});
	addEventListener("popstate", restore);
	restore();
}
