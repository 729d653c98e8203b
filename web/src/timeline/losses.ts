// Where the tracer lost events. The Overview learns it, and everything drawn over time marks it.

import { Loss } from "../api/types";

interface Gap extends Loss {
	begin: bigint;
	end: bigint;
}

const listeners: (() => void)[] = [];
let gaps: Gap[] = [];

export function setLosses(losses: Loss[]): void {
	gaps = losses.map((loss) => ({ ...loss, begin: BigInt(loss.begin_ts), end: BigInt(loss.end_ts) }));
	listeners.forEach((listener) => listener());
}

export function onLosses(listener: () => void): void {
	listeners.push(listener);
}

export function allLosses(): readonly Gap[] {
	return gaps;
}

export function lossAt(time: bigint, slack: number): Gap | undefined {
	return gaps.find((gap) => Number(gap.begin - time) <= slack && Number(time - gap.end) <= slack);
}
