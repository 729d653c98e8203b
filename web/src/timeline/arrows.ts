// Draws wake-ups, and who held a lock. The pen's y is that of the layout.

import { Pen } from "../base/canvas";
import { colour } from "../base/theme";
import { Item, Layout } from "./layout";
import { Projection } from "./paint";
import { Tile } from "./tiles";

export interface Drawn {
	item: Item;
	tile: Tile;
	view: Projection;
}

interface Line {
	lock: boolean;
	from: Item;
	to: Item;
	x0: number;
	x1: number;
}

/** More of one kind would hide the spans, and tell nothing. */
const MOST = 80;

function linesOf(layout: Layout, { item, tile, view: { origin, scale, width } }: Drawn): Line[] {
	return tile.arrows.flatMap((arrow) => {
		const from = layout.of(arrow.from);
		const [x0, x1] = [origin + arrow.start * scale, origin + arrow.end * scale];
		const inSight = x1 >= 0 && x0 <= width && x1 - x0 < 50 * width;
		return from && from !== item && inSight ? [{ lock: arrow.kind === "lock", from, to: item, x0, x1 }] : [];
	});
}

function anchor(item: Item, lane: string): number {
	const placed = item.lanes.find((each) => each.kind === lane) ?? item.lanes[0] ?? item;
	return placed.top + placed.height / 2;
}

function drawArrow(pen: Pen, x0: number, y0: number, x1: number, y1: number, dashed: boolean): void {
	const angle = Math.atan2(y1 - y0, x1 - x0);
	pen.setLineDash(dashed ? [4, 3] : []);
	pen.beginPath();
	pen.moveTo(x0, y0);
	pen.lineTo(x1, y1);
	pen.stroke();
	pen.beginPath();
	pen.arc(x0, y0, 2, 0, 2 * Math.PI);
	pen.moveTo(x1, y1);
	for (const side of [-0.42, 0.42]) pen.lineTo(x1 - 7 * Math.cos(angle + side), y1 - 7 * Math.sin(angle + side));
	pen.fill();
}

/** Where there are too many, only those of the chosen row are drawn, or none. Returns whether all were. */
export function drawArrows(pen: Pen, layout: Layout, rows: Drawn[], chosen: Item | undefined): boolean {
	const all = rows.flatMap((row) => linesOf(layout, row));
	let drawn = 0;
	pen.save();
	for (const lock of [false, true]) {
		let lines = all.filter((line) => line.lock === lock);
		if (lines.length > MOST) lines = lines.filter((line) => line.from === chosen || line.to === chosen);
		if (lines.length > MOST) continue;
		pen.globalAlpha = lock ? 1 : Math.max(0.35, Math.min(0.8, 9 / lines.length));
		pen.strokeStyle = pen.fillStyle = colour(lock ? "lock" : "arrow");
		for (const { from, to, x0, x1 } of lines) drawArrow(pen, x0, anchor(from, "state"), x1, anchor(to, lock ? "lock" : "state"), lock);
		drawn += lines.length;
	}
	pen.restore();
	return drawn === all.length;
}
