// The lines under the header: losses, damage, growth, and a server that has gone.

import { problemOf } from "../api/client";
import { Trace } from "../api/types";
import { button, el, fill } from "../base/dom";
import { lossWords, problemText, sentence } from "./messages";
import { onNews, reloadTrace } from "./session";

const TITLES: Record<string, string | undefined> = {
	loss: "Losses",
	damage: "Damaged",
	growing: "Still growing",
	abandoned: "Unfinished",
	limit: "Limit",
	gone: "Disconnected",
};

function noticesOf(trace: Trace, gone: boolean): { kind: string; text: string }[] {
	if (gone) return [{ kind: "gone", text: "The server has gone, so what is shown cannot change. Run traza view again" }];
	const given = trace.notices ?? [];
	const lost = lossWords(trace);
	if (!lost || given.some((notice) => notice.kind === "loss")) return given;
	return [...given, { kind: "loss", text: `The tracer lost ${lost}` }];
}

export function notices(): HTMLElement {
	const element = el("div", { id: "notices", role: "status" });
	const dismissed = new Set<string>();
	let shown = "";

	const line = (kind: string, text: string) => {
		const words = el("span", {}, sentence(text));
		const reload = () => void reloadTrace().catch((error) => fill(words, problemText(problemOf(error))));
		const dismiss = () => {
			dismissed.add(text);
			notice.remove();
		};
		const notice = el("div", { class: "notice", "data-kind": kind }, el("b", {}, TITLES[kind] ?? "Note"), words,
			kind === "growing" && button("Read it again", reload),
			kind !== "gone" && button("×", dismiss, { class: "plain dismiss", "aria-label": "Dismiss" }));
		return notice;
	};
	onNews((trace, gone) => {
		const all = noticesOf(trace, gone).filter((notice) => !dismissed.has(notice.text));
		if (JSON.stringify(all) === shown) return;
		shown = JSON.stringify(all);
		fill(element, ...all.map((notice) => line(notice.kind, notice.text)));
	});
	return element;
}
