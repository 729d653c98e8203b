// Requests to the server, and the rule that only the latest of a kind is answered.

import { Problem } from "./types";

export type Query = Record<string, string | number | bigint | null | undefined>;

export class Refusal extends Error {
	/** The status is 0 if the server did not answer. */
	constructor(readonly status: number, readonly problem: Problem) {
		super(problem.error);
	}
}

async function send<Answer>(address: string, options: RequestInit): Promise<Answer> {
	const response = await fetch(`api/${address}`, options).catch((error) => {
		throw options.signal?.aborted ? error : new Refusal(0, { error: "the server does not answer" });
	});
	const answer = await response.json().catch(() => null);
	if (options.signal?.aborted) throw new DOMException("a later request took its place", "AbortError");
	if (!response.ok || !answer) throw new Refusal(response.status, answer ?? { error: "the server's answer was cut short" });
	return answer;
}

/** Empty parameters are left out. */
export function get<Answer>(route: string, query: Query = {}, signal?: AbortSignal): Promise<Answer> {
	const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
	const words = given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
	return send(words.length ? `${route}?${words.join("&")}` : route, { signal });
}

export function post<Answer>(route: string, body: object = {}): Promise<Answer> {
	return send(route, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

export function problemOf(error: unknown): Problem {
	if (error instanceof Refusal) return error.problem;
	console.error(error);
	return { error: String(error) };
}

type Job = (signal: AbortSignal) => Promise<void>;

/**
 * Runs one job at a time, and aborts it for a later one. A job is given `patience` milliseconds to
 * finish first, or nothing would arrive during a drag. The element is aria-busy meanwhile.
 */
export class Latest {
	private running?: AbortController;
	private started = 0;
	private waiting?: Job;
	private timer = 0;

	constructor(
		private readonly element: Element | null,
		private readonly onProblem: (problem: Problem) => void,
		private readonly patience = 0,
	) {}

	get busy(): boolean {
		return !!(this.running ?? this.waiting);
	}

	/** With a delay, the job starts only if no other is asked for within it. */
	run(job: Job, delay = 0): void {
		const grace = this.running ? this.started + this.patience - performance.now() : 0;
		if (grace <= 0) this.cancel();
		clearTimeout(this.timer);
		this.waiting = job;
		this.element?.setAttribute("aria-busy", "true");
		if (grace > 0 || delay > 0) this.timer = setTimeout(() => this.start(), Math.max(grace, delay));
		else void this.start();
	}

	cancel(): void {
		clearTimeout(this.timer);
		this.running?.abort();
		this.running = this.waiting = undefined;
		this.element?.removeAttribute("aria-busy");
	}

	private async start(): Promise<void> {
		const job = this.waiting;
		const mine = new AbortController();
		clearTimeout(this.timer);
		this.running?.abort();
		this.waiting = undefined;
		this.running = mine;
		this.started = performance.now();
		try {
			await job?.(mine.signal);
		} catch (error) {
			if (!mine.signal.aborted) this.onProblem(problemOf(error));
		}
		if (this.running !== mine) return;
		this.running = undefined;
		if (this.waiting) void this.start();
		else this.element?.removeAttribute("aria-busy");
	}
}

/** A selector that takes just this name. */
export function exactly(name: string): string {
	return name.replace(/[\\*?,]/g, "\\$&");
}
