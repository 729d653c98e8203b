// The keys that work everywhere. shell/help.ts lists them.

import { isTyping } from "../base/dom";
import { toggleTheme } from "../base/theme";
import { showHelp } from "./help";
import { choose, pan, zoom, zoomToSelection } from "./moves";
import { state, State, update } from "./state";

/** By their place on the keyboard, whatever its layout. Each moves for a number of seconds. */
const MOTIONS: Record<string, ((seconds: number) => void) | undefined> = {
	KeyW: (seconds) => zoom(Math.exp(-3.5 * seconds)),
	KeyS: (seconds) => zoom(Math.exp(3.5 * seconds)),
	KeyA: (seconds) => pan(-1.1 * seconds),
	KeyD: (seconds) => pan(1.1 * seconds),
};
/** A tap moves as far as this many seconds of holding. */
const TAP = 0.1;

function focus(selector: string, changes: Partial<State> = {}): void {
	// The Control view covers the tables.
	update(changes.panel && state.view === "control" ? { ...changes, view: "threads" } : changes);
	document.querySelector<HTMLElement>(selector)?.focus();
}

const ACTIONS: Record<string, (() => void) | undefined> = {
	"?": showHelp,
	"0": () => update({ range: null }),
	"1": () => focus("#threads .scroller", { view: "threads" }),
	"2": () => focus("#resources .scroller", { view: "resources" }),
	"3": () => update({ view: "plots" }),
	"4": () => update({ view: "control" }),
	"5": () => focus("#events .scroller", { panel: "events" }),
	"6": () => focus(".reports [aria-selected=true]", { panel: "statistics" }),
	"/": () => focus("#match", { view: "threads" }),
	"e": () => focus("#filter", { panel: "events" }),
	"f": zoomToSelection,
	"g": () => focus("#goto"),
	"t": toggleTheme,
	"escape": () => choose(null),
};

const held = new Set<string>();

function hold(code: string): void {
	if (held.has(code)) return;
	let moved = performance.now() + TAP * 1000;
	const frame = (now: number) => {
		if (!held.has(code)) return;
		if (now > moved) MOTIONS[code]?.(Math.min((now - moved) / 1000, TAP));
		moved = Math.max(moved, now);
		requestAnimationFrame(frame);
	};
	held.add(code);
	MOTIONS[code]?.(TAP);
	requestAnimationFrame(frame);
}

export function startKeys(): void {
	addEventListener("keydown", (event) => {
		if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
		if (isTyping(event)) {
			if (event.key === "Escape") (event.target as HTMLElement).blur();
			return;
		}
		const action = ACTIONS[event.key.toLowerCase()];
		if (MOTIONS[event.code] && state.trace.open) hold(event.code);
		else if (action) action();
		else return;
		event.preventDefault();
	});
	addEventListener("keyup", (event) => held.delete(event.code));
	addEventListener("blur", () => held.clear());
}
