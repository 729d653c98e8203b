// The Control view: starts and steers a recording, shows its counts, and opens what it wrote.

import { get, Latest, post } from "../api/client";
import { Control, Problem, Recording } from "../api/types";
import { button, el, fill } from "../base/dom";
import { count, duration, share, size, visible } from "../base/format";
import { problemText, sentence } from "../shell/messages";
import { openTrace } from "../shell/session";
import { state, watch } from "../shell/state";
import { RecordingForm } from "./form";

const LIVE_MS = 400;
const KINDS: Record<string, string | undefined> = { given: "Named at the start", recording: "Recorded here", snapshot: "Snapshot" };

function isLive(recording: Recording | null): boolean {
	return recording?.state === "recording" || recording?.state === "paused";
}

function figures(recording: Recording): HTMLElement[] {
	const figure = (title: string, text: string, alarming = false) =>
		el("div", { "data-key": title.toLowerCase(), class: alarming && "lost" }, el("dt", {}, title), el("dd", {}, text));
	return [
		figure("Events", count(recording.events)),
		figure("Lost", count(recording.lost), Number(recording.lost) > 0),
		figure("Time", duration(recording.elapsed_ns)),
		figure("On disk", size(recording.bytes ?? 0)),
		figure("Buffer", share((recording.buffer_used ?? 0) / (recording.buffer_size || 1))),
	];
}

export class ControlView {
	readonly element: HTMLElement;
	private readonly form = new RecordingForm((problem) => this.complain(problem));
	private readonly problem = el("p", { class: "caveat", role: "alert" });
	private readonly status = el("p", { id: "recording-state" });
	private readonly figures = el("dl", { class: "figures" });
	private readonly warnings = el("div");
	private readonly traces = el("ul", { class: "traces" });
	private readonly buttons = {
		start: button("Start recording", () => this.start(), { id: "start", class: "primary" }),
		pause: button("Pause", () => this.send("pause"), { id: "pause" }),
		resume: button("Resume", () => this.send("resume"), { id: "resume" }),
		snapshot: button("Snapshot", () => this.send("snapshot"), { id: "snapshot" }),
		stop: button("Stop", () => this.send("stop"), { id: "stop", class: "primary" }),
	};
	private readonly actions = el("fieldset", { class: "line" }, ...Object.values(this.buttons));
	private readonly polling = new Latest(null, (problem) => this.complain(problem));
	private readonly acting = new Latest(this.actions, (problem) => this.complain(problem));
	private listed = "";

	constructor() {
		const recording = el("div", { class: "card" }, el("h2", {}, "Recording"), this.status, this.figures, this.actions, this.problem, this.warnings);
		const traces = el("div", { class: "card" }, el("h2", {}, "Traces"), this.traces);
		const cards = el("div", { class: "cards" }, el("div", { class: "card" }, el("h2", {}, "What to record"), this.form.element), el("div", {}, recording, traces));
		this.element = el("section", { id: "control", role: "tabpanel" }, el("div", { class: "stage" }, el("div", { class: "scroller" }, cards)));
		watch(["view", "trace"], () => {
			if (state.view !== "control") return this.polling.cancel();
			this.form.listProcesses();
			this.poll(0);
		});
	}

	private complain(problem: Problem): void {
		fill(this.problem, problemText(problem));
	}

	private poll(delay: number): void {
		this.polling.run(async (signal) => this.show(await get<Control>("control", {}, signal)), delay);
	}

	private act(action: () => Promise<void>): void {
		if (this.acting.busy) return;
		fill(this.problem);
		this.acting.run(action);
	}

	private send(verb: string, body?: object): void {
		this.act(async () => {
			const control = await post<Control>(`control/${verb}`, body);
			this.polling.cancel();
			this.show(control);
		});
	}

	private start(): void {
		const request = this.form.request();
		if (request) this.send("start", request);
		else this.complain({ error: "choose a target first" });
	}

	private show({ recording, traces, kernel }: Control): void {
		const live = isLive(recording);
		const focused = Object.values(this.buttons).find((each) => each === document.activeElement);
		const { start, pause, resume, snapshot, stop } = this.buttons;
		this.form.allowKernel(kernel);
		this.form.element.disabled = start.hidden = live;
		pause.hidden = recording?.state !== "recording";
		resume.hidden = recording?.state !== "paused";
		snapshot.hidden = stop.hidden = !live;
		if (focused?.hidden) [pause, resume, start].find((each) => !each.hidden)?.focus();
		this.status.dataset.state = recording?.state ?? "none";
		fill(this.status, el("b", {}, recording ? sentence(recording.state).slice(0, -1) : "Nothing is being recorded"), el("code", {}, visible(recording?.target ?? "")));
		fill(this.figures, ...(recording ? figures(recording) : []));
		fill(this.warnings, ...(recording?.warnings ?? []).map((warning) => el("p", { class: "caveat" }, sentence(warning))));
		this.showTraces(traces);
		if (live && state.view === "control") this.poll(LIVE_MS);
	}

	private showTraces(traces: Control["traces"]): void {
		if (JSON.stringify(traces) === this.listed) return;
		this.listed = JSON.stringify(traces);
		const line = ({ id, name, path, kind, open }: Control["traces"][number]) =>
			el("li", { "data-kind": kind }, el("span", { title: path }, el("b", {}, visible(name)), el("small", {}, KINDS[kind] ?? kind)),
				open && el("span", { class: "badge" }, "open"), button(open ? "Open again" : "Open", () => this.act(() => openTrace(id))));
		fill(this.traces, ...[...traces].reverse().map(line), !traces.length && el("li", { class: "note" }, "Recordings and snapshots are listed here."));
	}
}
