// A box for a selector or a filter of the shared state, which the server completes and checks.

import { get, Latest } from "../api/client";
import { Completion, Problem } from "../api/types";
import { Completer } from "../base/completer";
import { problemText } from "../shell/messages";
import { state, TEXTS, update, watch } from "../shell/state";

const TYPING_MS = 60;

export function queryBox(key: keyof typeof TEXTS, kind: "select" | "filter", label: string, placeholder: string): HTMLElement {
	const complain = (problem: Problem | null) => box.complain(problem ? problemText(problem) : "", problem?.column);
	const check = (text: string, at: number | undefined, signal: AbortSignal) =>
		get<Completion>("complete", { kind, text, at, select: key === "filter" ? state.select : "" }, signal);
	const ask = (text: string, caret: number) => request.run(async (signal) => {
		const answer = await check(text, caret, signal);
		box.suggest(answer);
		// A text that is merely unfinished is no error while it is being typed.
		complain((answer.problem?.column ?? Infinity) <= answer.from ? answer.problem : null);
	}, TYPING_MS);
	const commit = (text: string) => request.run(async (signal) => {
		const { problem } = text && text !== state[key] ? await check(text, undefined, signal) : { problem: null };
		complain(problem);
		if (!problem) update({ [key]: text });
	});
	const box: Completer = new Completer(key, label, placeholder, ask, commit);
	const request = new Latest(box.element, complain);
	const show = () => {
		if (box.input.value.trim() !== state[key]) box.input.value = state[key];
		complain(null);
	};
	watch([key], show);
	show();
	return box.element;
}
