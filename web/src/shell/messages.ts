// What a view says in place of its content.

import { Lack, Losses, Problem } from "../api/types";
import { Child, el, emptyState } from "../base/dom";
import { count, plural, visible } from "../base/format";
import { state } from "./state";

/** A path or a name at its start keeps its case. */
export function sentence(text: string): string {
	return visible(text.replace(/^[a-z](?=[a-z]*(,? |$))/, (first) => first.toUpperCase())).replace(/[^.?]$/, "$&.");
}

export function problemText(problem: Problem): string {
	return [problem.error, problem.hint ?? ""].filter(Boolean).map(sentence).join(" ");
}

export function problemState(problem: Problem): HTMLElement {
	return emptyState("This cannot be shown", problemText(problem));
}

export function lackWords(lack: Lack): Child[] {
	const cure = lack.option ? [" Record with ", el("code", {}, lack.option), "."] : [];
	return [`For ${lack.what}, the trace lacks `, el("code", {}, lack.events), ".", ...cure];
}

export function lackingState(title: string, lacks: Lack[]): HTMLElement {
	return el("div", { class: "empty" }, el("h3", {}, title), ...lacks.map((lack) => el("p", {}, ...lackWords(lack))));
}

/** For a view that needs the summaries, while there are none. */
export function unreadyState(): HTMLElement {
	const summaries = state.trace.summaries;
	if (summaries?.state === "failed") return emptyState("The timelines could not be built", sentence(summaries.error ?? ""));
	return emptyState("Building the timelines…", "The overview, the events and the statistics can be used meanwhile.");
}

/** "120 events and 2 packets", or "" if nothing was lost. */
export function lossWords(losses: Losses): string {
	const parts = [[losses.lost, "event"], [losses.lost_packets, "packet"]] as const;
	return parts.flatMap(([number, noun]) => (Number(number ?? 0) ? [plural(number ?? 0, noun)] : [])).join(" and ");
}

/** The warnings that go with any figures. */
export function caveats(result: Losses): HTMLElement[] {
	const lost = lossWords(result);
	const texts = [
		lost && `The tracer lost ${lost} here, so these figures are incomplete.`,
		result.damaged_files ? `Damaged files: ${count(result.damaged_files)}. Their readable parts were used.` : "",
	];
	return texts.filter(Boolean).map((text) => el("p", { class: "caveat" }, text));
}
