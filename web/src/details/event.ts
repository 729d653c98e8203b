// An event's fields, and the stacks of a wait for a lock.

import { EventDetails, Frame, TraceEvent } from "../api/types";
import { button, Child, el } from "../base/dom";
import { duration, fieldValue, threadName, visible } from "../base/format";
import { JsonObject } from "../base/json";
import { addPlot } from "../plots/view";

/** A table of names and values. A row with no value is left out. */
export function pairs(rows: [name: string, ...value: Child[]][], kind = ""): HTMLElement {
	const known = rows.filter(([, value]) => value);
	return el("table", { class: `pairs ${kind}` }, el("tbody", {}, ...known.map(([name, ...value]) => el("tr", {}, el("th", {}, name), el("td", {}, ...value)))));
}

function fields(title: string, values: JsonObject | undefined, event: TraceEvent): Child[] {
	const rows = Object.entries(values ?? {}).map(([name, value]): [string, ...Child[]] => {
		// The server sends an integer beyond 2^53 as a string, and the event's text has it unquoted.
		const large = typeof value === "string" && /^-?\d{16,20}$/.test(value) && !event.text?.includes(`"${value}"`);
		const plot = (typeof value === "number" || large) && button("Plot", () => addPlot(event.name, name), { class: "link", title: "Plot this field over time" });
		return [visible(name), el("span", {}, large ? String(value) : fieldValue(value)), plot];
	});
	return rows.length ? [el("h3", {}, title), pairs(rows, "fields")] : [];
}

function stack(title: string, frames: Frame[]): Child[] {
	const place = (frame: Frame) => (frame.file ? `${frame.file.split("/").pop()}:${frame.line ?? "?"}` : frame.module?.split("/").pop() ?? "");
	const line = (frame: Frame) => el("li", { title: frame.file ?? frame.module ?? undefined }, el("span", {}, visible(frame.function ?? "?")), " ", el("small", {}, visible(place(frame))));
	return frames.length ? [el("h3", {}, title), el("ol", { class: "stack" }, ...frames.map(line))] : [];
}

export function eventParts({ event, lock }: EventDetails): Child[] {
	const wait = !lock ? [] : [
		el("h3", {}, "Lock"),
		pairs([["Name", visible(lock.name)], ["Kind", lock.kind], ["Waited", duration(lock.wait_ns)], ["Held by", lock.holder_tid ? threadName("thread", lock.holder_tid) : ""]]),
		...stack("Stack of the waiter", lock.waiter.frames),
		...stack("Stack of the holder", lock.holder.frames),
	];
	return [...wait, ...fields("Fields", event.fields, event), ...fields("Context", event.context, event)];
}
