// What `traza why` says of one instance of a scope: its parts, and whom each waited for.

import { exactly, get } from "../api/client";
import { Agent, Part, Report, Why } from "../api/types";
import { Child, el } from "../base/dom";
import { duration, visible } from "../base/format";
import { Whole } from "../base/json";
import { caveats, sentence } from "../shell/messages";
import { Selection } from "../shell/state";

/** Smaller parts are summed in one line. */
const LEAST_SHARE = 0.005;

function hue(part: Part): string {
	if (part.cause === "lock") return "lock";
	if (part.cause === "cpu") return "waiting";
	if (part.state === "waiting") return "blocked";
	return part.cause === "syscall" ? "kernel" : part.state === "running" ? "running" : "series-0";
}

function line(ns: Whole, total: number, text: string, colour: string | undefined, children: HTMLElement[]): HTMLElement {
	const bar = el("i");
	bar.style.width = `${(100 * Number(ns)) / total}%`;
	bar.style.background = `var(--${colour})`;
	return el("li", {},
		el("div", { class: "part" }, el("b", {}, duration(ns)), el("span", {}, visible(text), colour && bar), el("small", {}, `${Math.round((100 * Number(ns)) / total)}%`)),
		children.length > 0 && el("ul", {}, ...children));
}

function agentLine(agent: Agent, total: number): HTMLElement {
	return line(agent.ns, total, agent.text, undefined, partLines(agent.parts, total));
}

function partLines(parts: Part[], total: number): HTMLElement[] {
	const matters = (each: { ns: Whole }) => Number(each.ns) >= total * LEAST_SHARE;
	const small = parts.filter((part) => !matters(part));
	const rest = small.reduce((sum, part) => sum + Number(part.ns), 0);
	const lines = parts.filter(matters).sort((a, b) => Number(b.ns) - Number(a.ns))
		.map((part) => line(part.ns, total, part.text, hue(part), part.by.filter(matters).map((agent) => agentLine(agent, total))));
	return small.length ? [...lines, line(rest, total, small.length > 1 ? `${small.length} smaller parts` : small[0]?.text ?? "", undefined, [])] : lines;
}

export async function explanation(chosen: Selection, signal: AbortSignal): Promise<Child[]> {
	const query = { scope: exactly(chosen.name ?? ""), begin: chosen.ts, end: chosen.end, tid: chosen.tid, limit: 1 };
	const { result } = await get<Report<Why>>("why", query, signal);
	const instance = result?.slowest[0];
	if (!result || !instance) return [el("p", { class: "note" }, "It cannot be explained: events were lost within it, or one of its ends is missing.")];
	return [
		el("ul", { class: "why" }, ...partLines(instance.parts, Math.max(1, Number(instance.duration_ns)))),
		...caveats(result),
		...result.lacks.map((lack) => el("p", { class: "note" }, sentence(lack.text))),
	];
}
