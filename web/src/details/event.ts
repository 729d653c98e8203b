// An event's fields, and the stacks of a wait for a lock.

import { EventDetails, Frame, LockWait, TraceEvent } from "../api/types";
import { button, Child, el } from "../base/dom";
import { duration, fieldValue, threadName, visible } from "../base/format";
import { JsonObject } from "../base/json";
import { addPlot } from "../plots/view";
import { goTo } from "../shell/moves";
import { state } from "../shell/state";

/** A table of names and values. A row with no value is left out. */
export function pairs(rows: [name: string, ...value: Child[]][], kind = ""): HTMLElement {
	const known = rows.filter(([, value]) => value);
	return el("table", { class: `pairs ${kind}` }, el("tbody", {}, ...known.map(([name, ...value]) => el("tr", {}, el("th", {}, name), el("td", {}, ...value)))));
}

function fields(title: string, values: JsonObject | undefined, event: TraceEvent, hex: string[] = []): Child[] {
	const rows = Object.entries(values ?? {}).map(([name, value]): [string, ...Child[]] => {
		// The server sends an integer beyond 2^53 as a string, and the event's text has it unquoted.
		const large = typeof value === "string" && /^-?\d{16,20}$/.test(value) && !event.text?.includes(`"${value}"`);
		const plot = (typeof value === "number" || large) && button("Plot", () => addPlot(event.name, name), { class: "link", title: "Plot this field over time" });
		const text = hex.includes(name) && /^\d+$/.test(String(value)) ? `0x${BigInt(String(value)).toString(16).toUpperCase()}` : large ? String(value) : fieldValue(value);
		return [visible(name), el("span", {}, text), plot];
	});
	return rows.length ? [el("h3", {}, title), pairs(rows, "fields")] : [];
}

function stack(title: string, frames: Frame[]): Child[] {
	const place = (frame: Frame) => (frame.file ? `${frame.file.split("/").pop()}:${frame.line ?? "?"}` : frame.module?.split("/").pop() ?? "");
	const line = (frame: Frame) => el("li", { title: frame.file ?? frame.module ?? undefined }, el("span", {}, visible(frame.function ?? "?")), " ", el("small", {}, visible(place(frame))));
	return frames.length ? [el("h3", {}, title), el("ol", { class: "stack" }, ...frames.map(line))] : [];
}

/** Goes to what the holder was doing during the wait. */
function holderLink(tid: number, lock: LockWait): HTMLElement {
	const ts = BigInt(lock.begin_ts);
	const visit = () => goTo({ ts, end: ts + BigInt(lock.wait_ns), tid, name: `Holding ${lock.name}`, kind: "hold" });
	return button(threadName(lock.holder_name ?? "thread", tid), visit, { id: "holder", class: "link", title: "Show its timeline" });
}

export function eventParts({ event, hex, lock }: EventDetails): Child[] {
	const wait = !lock ? [] : [
		pairs([
			["Lock", `${visible(lock.name)}, a ${lock.kind}`],
			["Waited", state.selection?.end === undefined && duration(lock.wait_ns)],
			["Held by", !!lock.holder_tid && holderLink(lock.holder_tid, lock)],
		]),
		...stack("Stack of the waiter", lock.waiter.frames),
		...stack("Stack of the holder", lock.holder.frames),
	];
	return [...wait, ...fields("Fields", event.fields, event, hex), ...fields("Context", event.context, event)];
}
