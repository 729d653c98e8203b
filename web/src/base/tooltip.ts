// The one box that says what is under the pointer.

import { clamp, el, fill } from "./dom";

export interface Tip {
	title: string;
	lines: string[];
}

const box = el("div", { class: "tooltip", role: "tooltip", hidden: true });

export function showTip(pointer: { clientX: number; clientY: number }, tip: Tip | undefined): void {
	box.hidden = !tip;
	if (!tip) return;
	if (!box.isConnected) document.body.append(box);
	fill(box, el("b", {}, tip.title), ...tip.lines.filter(Boolean).map((line) => el("div", {}, line)));
	const x = clamp(pointer.clientX + 14, 0, innerWidth - box.offsetWidth - 8);
	const below = pointer.clientY + 18;
	const y = below + box.offsetHeight > innerHeight ? pointer.clientY - box.offsetHeight - 10 : below;
	box.style.transform = `translate(${x}px, ${y}px)`;
}

export function hideTip(): void {
	box.hidden = true;
}
