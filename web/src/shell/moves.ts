// The ways in which the shared range and selection move.

import { centred, contains, fractionOf, length, panned, Range, sameRange, within, zoomed } from "../base/time";
import { bounds, Manner, Selection, state, update, visibleRange } from "./state";

function fitted(range: Range): Range | null {
	const inside = within(range, bounds());
	if (sameRange(inside, bounds())) return null;
	return state.range && sameRange(inside, state.range) ? state.range : inside;
}

export function showRange(range: Range, manner: Manner = "step"): void {
	update({ range: fitted(range) }, manner);
}

/** Where the pointer is over a timeline, as a fraction of its width. The keys zoom about it. */
let pointer: number | undefined;

export function pointAt(fraction: number | undefined): void {
	pointer = fraction;
}

export function zoom(factor: number): void {
	const range = visibleRange();
	const chosen = state.selection && contains(range, state.selection.ts) ? fractionOf(range, state.selection.ts) : 0.5;
	showRange(zoomed(range, factor, pointer ?? chosen), "gesture");
}

export function pan(fraction: number): void {
	showRange(panned(visibleRange(), fraction), "gesture");
}

/** A range that shows the selection well. A moment has no length, so it keeps the zoom. */
function around(selection: Selection): Range {
	const lasts = Number((selection.end ?? selection.ts) - selection.ts);
	if (lasts > 0) return centred(selection.ts + BigInt(Math.round(lasts / 2)), Math.max(lasts * 1.5, 100));
	return centred(selection.ts, length(visibleRange()));
}

export function choose(selection: Selection | null): void {
	update({ selection });
}

/** A worst case is shown on its row. Anything else is shown in any view that has a time axis. */
function viewOf({ resource, kind, row }: Selection): string {
	if (resource !== undefined) return "resources";
	return (kind && row === undefined) || state.view === "control" ? "threads" : state.view;
}

/** Selects, and brings it into view. */
export function goTo(selection: Selection): void {
	update({ selection, range: fitted(around(selection)), view: viewOf(selection) });
}

export function zoomToSelection(): void {
	const chosen = state.selection;
	if (!chosen) return;
	const lasts = chosen.end !== undefined && chosen.end > chosen.ts;
	showRange(lasts ? around(chosen) : centred(chosen.ts, length(visibleRange()) / 10));
}
