// The top bar: what is open, how far its summaries are, and the box that goes to a time.

import { get, Latest } from "../api/client";
import { Events, Trace } from "../api/types";
import { button, el, fill, isTyping, textInput } from "../base/dom";
import { count, duration, size, visible } from "../base/format";
import { toggleTheme } from "../base/theme";
import { contains, dateAndTime, length, timeOfDay } from "../base/time";
import { showHelp } from "./help";
import { lossWords, problemText } from "./messages";
import { goTo } from "./moves";
import { onNews } from "./session";
import { bounds } from "./state";

function facts(trace: Trace): HTMLElement[] {
	if (!trace.open) return [];
	const fact = (figure: string, noun = "", kind?: string) => el("span", { class: kind }, el("b", {}, figure), noun);
	const lost = lossWords(trace);
	return [
		fact(`${trace.approximate ? "about " : ""}${count(trace.events ?? 0)}`, " events"),
		fact(duration(BigInt(trace.last_ts ?? 0) - BigInt(trace.first_ts ?? 0))),
		fact(size(trace.bytes ?? 0)),
		...(trace.first_ts ? [fact("", dateAndTime(trace.first_ts).slice(0, 19), "date")] : []),
		...(lost ? [fact(lost, " lost", "lost")] : []),
	];
}

/** Selects the event at a time, or just the time if there is none. */
async function visit(text: string, signal: AbortSignal): Promise<string> {
	const ts = BigInt((await get<{ ts: string }>("time", { text }, signal)).ts);
	const whole = bounds();
	if (!contains(whole, ts))
		return `That is outside the trace, which runs for ${duration(length(whole))} from ${timeOfDay(whole.begin)}.`;
	const { events } = await get<Events>("events", { begin: ts, end: ts, limit: 20 }, signal);
	const event = events.find((each) => text.includes(each.name)) ?? events[0];
	goTo({ ts, event: event?.id, tid: event?.tid });
	return "";
}

function timeBox(): HTMLElement {
	const input = textInput("Go to a time", { id: "goto", placeholder: "Go to a time, or paste a line of traza print" });
	const problem = el("div", { class: "problem", role: "alert" });
	const form = el("form", { class: "field goto" }, input, problem);
	const request = new Latest(form, (refusal) => fill(problem, problemText(refusal)));
	const go = () => request.run(async (signal) => {
		fill(problem, await visit(input.value.trim(), signal));
		if (!problem.textContent) input.blur();
	});
	form.addEventListener("submit", (event) => {
		event.preventDefault();
		go();
	});
	input.addEventListener("input", () => fill(problem));
	input.addEventListener("blur", () => fill(problem));
	input.addEventListener("focus", () => input.select());
	document.addEventListener("paste", (event) => {
		const line = event.clipboardData?.getData("text").trim().split("\n")[0];
		if (!line || (isTyping(event) && event.target !== input)) return;
		event.preventDefault();
		input.focus();
		input.value = line.slice(0, 500);
		go();
	});
	return form;
}

export function header(): HTMLElement {
	const name = el("h1", { id: "name" });
	const figures = el("div", { id: "facts" });
	const bar = el("progress", { max: 1 });
	const percent = el("span");
	const progress = el("label", { id: "progress", hidden: true }, bar, percent);
	let shown = "";
	onNews((trace) => {
		if (JSON.stringify(trace) === shown) return;
		shown = JSON.stringify(trace);
		fill(name, visible(trace.name ?? "No trace is open"));
		name.title = trace.paths?.join("\n") ?? "";
		document.title = trace.name ? `${visible(trace.name)} – Traza` : "Traza";
		fill(figures, ...facts(trace));
		progress.hidden = trace.summaries?.state !== "building";
		bar.value = trace.summaries?.progress ?? 0;
		fill(percent, `Indexing ${Math.floor(bar.value * 100)}%`);
	});
	return el("header", {},
		el("div", { class: "brand" }, el("span", { class: "logo" }, el("i"), el("i"), el("i")), "Traza"),
		name, figures, progress, timeBox(),
		button("◐", toggleTheme, { id: "theme", class: "plain icon", title: "Light or dark (T)", "aria-label": "Light or dark" }),
		button("?", showHelp, { class: "plain icon", title: "Keys (?)", "aria-label": "Keys" }));
}
