// What to record: the target, the events and the mode.

import { get, Latest } from "../api/client";
import { Problem, Process } from "../api/types";
import { Completer, offerFrom } from "../base/completer";
import { button, Child, el, fill, textInput } from "../base/dom";
import { visible } from "../base/format";

const TYPING_MS = 150;
const MOST_PROCESSES = 200;
const MOST_CHIPS = 40;

function choice(type: "radio" | "checkbox", name: string, value: string, ...label: Child[]): HTMLElement {
	return el("label", { class: "choice" }, el("input", { type, name, value }), el("span", {}, ...label));
}

function group(title: string, ...children: Child[]): HTMLElement {
	return el("div", { class: "group", role: "group", "aria-label": title }, el("h3", {}, title), ...children);
}

export class RecordingForm {
	readonly element = el("fieldset");
	private readonly search = textInput("Find a process", { id: "process", type: "search", placeholder: "Find a process by name or pid" });
	private readonly processes = el("div", { class: "processes" });
	private readonly chips = el("div", { class: "chips" });
	private readonly kernelNote = el("small");
	private readonly select = this.selectorBox("record-select", "Events to record", "Every instrumented event");
	private readonly exclude = this.selectorBox("record-exclude", "Events to leave out", "Except");
	private readonly filter = textInput("Filter", { id: "record-filter", class: "code", placeholder: "Filter: rows > 100" });
	private readonly listing: Latest;
	private readonly naming: Latest;
	private target = "";
	private offered: { text: string; kind: string }[] = [];

	constructor(onProblem: (problem: Problem) => void) {
		this.listing = new Latest(this.processes, onProblem);
		this.naming = new Latest(this.chips, onProblem);
		fill(this.element,
			group("Target", el("div", { class: "line" }, this.search, button("Refresh", () => this.listProcesses())), this.processes,
				choice("radio", "target", "all", el("b", {}, "Every program"), el("small", {}, "With the kernel's events, the whole system"))),
			group("Events", el("div", { class: "line" }, this.select.element, this.exclude.element), this.chips, this.filter,
				choice("checkbox", "kernel", "1", el("b", {}, "The usual kernel events"), this.kernelNote)),
			group("Mode", choice("radio", "mode", "disk", el("b", {}, "To disk"), el("small", {}, "Keeps every event; counts any that it must drop")),
				choice("radio", "mode", "ring", el("b", {}, "Flight recorder"), el("small", {}, "Keeps the latest in memory, until a snapshot or the end"))));
		this.input("mode").checked = true;
		this.search.addEventListener("input", () => this.listProcesses(TYPING_MS));
		this.element.addEventListener("change", (event) => {
			const { name, value } = event.target as HTMLInputElement;
			if (name === "target") this.target = value;
			if (name === "target" || name === "kernel") this.listEvents();
		});
	}

	allowKernel(allowed: boolean): void {
		this.input("kernel").disabled = !allowed;
		fill(this.kernelNote, allowed ? "Scheduling, system calls, interrupts and block I/O" : "This needs root: sudo traza view");
	}

	/** What api/control/start takes, or nothing until there is a target. */
	request(): object | undefined {
		if (!this.target) return undefined;
		const text = (input: HTMLInputElement) => input.value.trim() || undefined;
		return {
			...(this.target === "all" ? { all: true } : { pid: Number(this.target) }),
			select: text(this.select.input), exclude: text(this.exclude.input), filter: text(this.filter),
			kernel: this.input("kernel").checked, mode: this.input("mode").checked ? "disk" : "ring",
		};
	}

	listProcesses(delay = 0): void {
		this.listing.run(async (signal) => {
			const { processes } = await get<{ processes: Process[] }>("control/processes", { match: this.search.value.trim() }, signal);
			fill(this.processes, ...processes.slice(0, MOST_PROCESSES).map((process) => this.processChoice(process)),
				!processes.length && el("p", { class: "note" }, "No process matches."));
		}, delay);
	}

	private input(name: string): HTMLInputElement {
		return this.element.querySelector(`input[name=${name}]`) as HTMLInputElement;
	}

	private selectorBox(id: string, label: string, placeholder: string): Completer {
		const box: Completer = new Completer(id, label, placeholder, (text, caret) => box.suggest(offerFrom(this.offered, text, caret)), () => this.showChips());
		return box;
	}

	private processChoice({ pid, name, command, instrumented }: Process): HTMLElement {
		const element = choice("radio", "target", String(pid), el("b", {}, visible(name)), el("span", { class: "pid" }, String(pid)),
			instrumented && el("span", { class: "badge" }, "instrumented"), el("small", {}, visible(command)));
		element.querySelector("input")?.toggleAttribute("checked", this.target === String(pid));
		return element;
	}

	private listEvents(): void {
		this.naming.run(async (signal) => {
			const list = async (kind: string, query: { pid?: string; kernel?: number }) => {
				const { events } = await get<{ events: { name: string }[] }>("control/events", query, signal);
				return [...new Set(events.map(({ name }) => name))].map((text) => ({ text, kind }));
			};
			this.offered = [
				...(/^\d+$/.test(this.target) ? await list("event", { pid: this.target }) : []),
				...(this.input("kernel").checked ? await list("kernel", { kernel: 1 }) : []),
			];
			this.showChips();
		});
	}

	/** The target's own events, each of which a click adds to the selectors or takes out. */
	private showChips(): void {
		const chosen = () => this.select.input.value.split(",").map((name) => name.trim()).filter(Boolean);
		const names = this.offered.filter(({ kind }) => kind === "event").slice(0, MOST_CHIPS).map(({ text }) => text);
		const toggle = (name: string) => {
			this.select.input.value = (chosen().includes(name) ? chosen().filter((each) => each !== name) : [...chosen(), name]).join(",");
			this.showChips();
		};
		if (names.join() !== this.chips.dataset.names) fill(this.chips, ...names.map((name) => button(visible(name), () => toggle(name))));
		this.chips.dataset.names = names.join();
		names.forEach((name, i) => this.chips.children[i]?.setAttribute("aria-pressed", String(chosen().includes(name))));
	}
}
