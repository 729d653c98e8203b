// How each class of span looks, and the legend that says so. States differ in height as well as hue.

import { Label } from "../api/types";
import { el, swatch } from "../base/dom";
import { hueOf } from "../base/theme";

export interface Look {
	/** What it means. */
	title: string;
	/** The names of colours. Without ink, a span has no text. */
	fill: string;
	ink?: string;
	/** As a share of its lane's height. */
	height: number;
}

const UNKNOWN: Look = { title: "Unknown", fill: "blocked", height: 0.08 };
const STATES: Record<string, Look | undefined> = {
	running: { title: "Running", fill: "running", height: 0.8 },
	syscall: { title: "In the kernel", fill: "kernel", height: 0.8 },
	interrupted: { title: "Interrupted", fill: "irq", height: 1 },
	waiting: { title: "Waiting for a CPU", fill: "waiting", height: 0.55 },
	blocked: { title: "Blocked", fill: "blocked", height: 0.3 },
	io: { title: "Blocked on I/O", fill: "io", height: 0.3 },
	unknown: UNKNOWN,
};
const OTHERS: Record<string, Look | undefined> = {
	syscall: { title: "System call", fill: "call", ink: "text", height: 1 },
	lock: { title: "Lock wait", fill: "lock", ink: "on-lock", height: 1 },
	condition: { title: "Condition wait", fill: "quiet", ink: "text", height: 1 },
	unfinished: { title: "Scope with no end", fill: "quiet", ink: "text", height: 1 },
	irq: { title: "Interrupt", fill: "irq", ink: "on-series", height: 1 },
	softirq: { title: "Softirq", fill: "waiting", ink: "on-series", height: 1 },
	request: { title: "Block request", fill: "series-0", ink: "on-series", height: 1 },
	event: { title: "Event", fill: "muted", height: 1 },
	unknown: UNKNOWN,
};

export function lookOf(lane: string | undefined, label: Label): Look {
	const fixed = (lane === "state" ? STATES : OTHERS)[label.class];
	return fixed ?? { title: label.class === "thread" ? "Thread" : "Scope", fill: hueOf(label.text), ink: "on-series", height: 1 };
}

export const LANE_TITLES: Record<string, string | undefined> = {
	state: "state", scope: "scopes", async: "async", syscall: "calls", lock: "locks", event: "events",
};

function entry(look: Look | undefined, shape = ""): HTMLElement {
	const mark = swatch(`var(--${look?.fill})`, shape);
	if (!shape) mark.style.height = `${Math.max(1, Math.round(12 * (look?.height ?? 1)))}px`;
	return el("span", {}, mark, look?.title);
}

/** The entries for these kinds of lane. */
export function legend(lanes: ReadonlySet<string>, losses: boolean): HTMLElement[] {
	const mark = (title: string, fill: string, shape: string) => entry({ title, fill, height: 1 }, shape);
	const entries: [boolean, HTMLElement[]][] = [
		[lanes.has("state"), Object.values(STATES).map((look) => entry(look))],
		[lanes.has("scope") || lanes.has("async"), [mark("Scope", "series-0", "series")]],
		[lanes.has("syscall"), [entry(OTHERS.syscall)]],
		[lanes.has("lock"), [entry(OTHERS.lock), mark("From its holder", "lock", "dashed")]],
		[lanes.has("state"), [mark("Wake-up", "arrow", "line")]],
		[lanes.has("event"), [entry(OTHERS.event, "diamond")]],
		[lanes.has("running"), [mark("Thread", "series-0", "series"), entry(UNKNOWN)]],
		[lanes.has("handler"), [entry(OTHERS.irq), entry(OTHERS.softirq)]],
		[lanes.has("request"), [entry(OTHERS.request)]],
		[losses, [mark("Lost events", "loss", "hatched")]],
	];
	return entries.flatMap(([wanted, elements]) => (wanted ? elements : []));
}
