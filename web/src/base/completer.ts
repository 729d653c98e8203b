// A text box that offers completions, and shows what is wrong with its text beneath it.

import { el, fill, textInput } from "./dom";
import { visible } from "./format";

export interface Offer {
	/** An item replaces the characters from here to the caret. */
	from: number;
	items: { text: string; kind: string }[];
}

const MOST_ITEMS = 100;

export class Completer {
	readonly element: HTMLElement;
	readonly input: HTMLInputElement;
	private readonly list: HTMLElement;
	private readonly problem = el("div", { class: "problem", role: "alert" });
	private offer: Offer = { from: 0, items: [] };
	private marked = -1;

	/** `ask` should lead to a call of suggest(). Its caret counts characters, as the server does. */
	constructor(id: string, label: string, placeholder: string, ask: (text: string, caret: number) => void, private readonly commit: (text: string) => void) {
		this.list = el("ul", { id: `${id}-options`, class: "options", role: "listbox", tabindex: -1, hidden: true });
		this.input = textInput(label, { id, placeholder, class: "code", role: "combobox", "aria-controls": this.list.id, "aria-expanded": "false" });
		this.element = el("div", { class: "field" }, this.input, el("div", { class: "popup" }, this.problem, this.list));
		const look = () => ask(this.input.value, this.caret());
		this.input.addEventListener("input", look);
		this.input.addEventListener("click", look);
		this.input.addEventListener("keydown", (event) => {
			if (event.key === "ArrowDown" && this.list.hidden) look();
			else if (this.key(event.key)) event.preventDefault();
		});
		this.input.addEventListener("blur", () => this.finish());
		this.list.addEventListener("pointerdown", (event) => event.preventDefault());
	}

	suggest(offer: Offer): void {
		const typed = [...this.input.value].slice(offer.from, this.caret()).join("");
		const useful = document.activeElement === this.input && offer.items.some((item) => item.text !== typed);
		this.offer = { from: offer.from, items: useful ? offer.items.slice(0, MOST_ITEMS) : [] };
		fill(this.list, ...this.offer.items.map((item, i) => {
			const option = el("li", { role: "option", id: `${this.list.id}-${i}` }, el("span", {}, visible(item.text)), el("small", {}, item.kind));
			option.addEventListener("click", () => this.accept(i));
			return option;
		}));
		this.list.hidden = !this.offer.items.length;
		this.input.setAttribute("aria-expanded", String(!this.list.hidden));
		this.mark(-1);
	}

	/** An empty message clears it. A column, from 1, is pointed at. */
	complain(message: string, column?: number): void {
		const letters = [...this.input.value];
		const part = (from: number, to?: number) => letters.slice(Math.max(from, 0), to).join("");
		const place = message && column ? el("code", {}, part(column - 31, column - 1), el("mark", {}, part(column - 1, column) || "\u00a0"), part(column, column + 30)) : null;
		fill(this.problem, place, message);
		this.input.setAttribute("aria-invalid", String(!!message));
	}

	private caret(): number {
		return [...this.input.value.slice(0, this.input.selectionStart ?? undefined)].length;
	}

	private close(): void {
		this.suggest({ from: 0, items: [] });
	}

	private finish(): void {
		this.close();
		this.commit(this.input.value.trim());
	}

	private mark(index: number): void {
		this.marked = index;
		[...this.list.children].forEach((option, i) => option.setAttribute("aria-selected", String(i === index)));
		this.list.children[index]?.scrollIntoView({ block: "nearest" });
		this.input.setAttribute("aria-activedescendant", this.list.children[index]?.id ?? "");
	}

	private accept(index: number): void {
		const letters = [...this.input.value];
		const head = letters.slice(0, this.offer.from).join("") + (this.offer.items[index]?.text ?? "");
		this.input.value = head + letters.slice(this.caret()).join("");
		this.input.setSelectionRange(head.length, head.length);
		this.close();
		this.complain("");
	}

	/** Returns whether the key meant something. */
	private key(key: string): boolean {
		const offered = this.offer.items.length;
		if (key === "Enter") {
			if (this.marked >= 0) this.accept(this.marked);
			else this.finish();
		} else if (!offered) return false;
		else if (key === "ArrowDown") this.mark((this.marked + 1) % offered);
		else if (key === "ArrowUp") this.mark((Math.max(this.marked, 0) + offered - 1) % offered);
		else if (key === "Tab" && (this.marked >= 0 || this.caret() > this.offer.from)) this.accept(Math.max(this.marked, 0));
		else if (key === "Escape") this.close();
		else return false;
		return true;
	}
}

/** Completes the last name of a list that commas part, from those that contain it. */
export function offerFrom(names: { text: string; kind: string }[], text: string, caret: number): Offer {
	const letters = [...text].slice(0, caret);
	const from = letters.lastIndexOf(",") + 1;
	const typed = letters.slice(from).join("").trim();
	return { from, items: names.filter((name) => name.text.includes(typed)) };
}
