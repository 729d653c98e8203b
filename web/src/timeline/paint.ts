// Draws lanes. The pen's y is that of the layout.

import { Label } from "../api/types";
import { fitText, Pen } from "../base/canvas";
import { count, visible } from "../base/format";
import { colour } from "../base/theme";
import { length, Range } from "../base/time";
import { PlacedLane } from "./layout";
import { lookOf } from "./looks";
import { spansOf, Tile, UNLABELLED } from "./tiles";

/** Turns a tile's nanoseconds into pixels: x = origin + ns * scale. */
export interface Projection {
	origin: number;
	scale: number;
	width: number;
}

interface Paint {
	label: Label;
	fill: string;
	ink?: string;
	height: number;
}

const MOST_DIAMONDS = 100;
const MOST_TOUCHING = 12;

export function projection(tile: Tile, range: Range, width: number): Projection {
	const scale = width / length(range);
	return { origin: Number(tile.begin - range.begin) * scale, scale, width };
}

function paintOf(lane: PlacedLane, label: Label): Paint {
	const look = lookOf(lane.kind, label);
	return { label, fill: colour(look.fill), ink: look.ink && colour(look.ink), height: Math.max(1, Math.round(lane.height * look.height)) };
}

function drawDiamond(pen: Pen, x: number, y: number): void {
	pen.beginPath();
	pen.moveTo(x, y - 4);
	pen.lineTo(x + 4, y);
	pen.lineTo(x, y + 4);
	pen.lineTo(x - 4, y);
	pen.fill();
}

/** Whether diamonds would mostly stand apart. Those that run together make a smear. */
function hasRoom(spans: ArrayLike<number>, scale: number): boolean {
	if (spans.length / 4 > MOST_DIAMONDS) return false;
	let touching = 0;
	for (let i = 4; i < spans.length; i += 4) touching += Number(((spans[i] ?? 0) - (spans[i - 3] ?? 0)) * scale < 5);
	return touching <= MOST_TOUCHING;
}

export function drawLane(pen: Pen, tile: Tile, lane: PlacedLane, { origin, scale, width }: Projection): void {
	const spans = spansOf(tile, lane);
	const paints = new Map<number, Paint>();
	const middle = lane.top + lane.height / 2;
	const roomy = lane.kind === "event" && hasRoom(spans, scale);
	let inUse = "";
	for (let i = 0; i < spans.length; i += 4) {
		const left = Math.round(Math.max(origin + (spans[i] ?? 0) * scale, -6));
		const right = Math.round(Math.min(origin + (spans[i + 1] ?? 0) * scale, width + 6));
		if (right < -5 || left > width + 5) continue;
		const key = spans[i + 2] ?? 0;
		const many = spans[i + 3] ?? 1;
		let paint = paints.get(key);
		if (!paint) paints.set(key, (paint = paintOf(lane, tile.labels[key] ?? UNLABELLED)));
		if (paint.fill !== inUse) pen.fillStyle = inUse = paint.fill;
		if (lane.kind === "event") {
			if (right - left > 2 || !roomy) pen.fillRect(left, middle - 3.5, Math.max(1, right - left), 7);
			else drawDiamond(pen, left + 0.5, middle);
			continue;
		}
		// A gap of one pixel parts neighbours of one colour, and a crowd of spans is paler than one.
		const wide = right - left;
		const crowd = many > 1 && wide > 1 && !!paint.ink;
		if (crowd) pen.globalAlpha = 0.62;
		pen.fillRect(left, Math.round(middle - paint.height / 2), Math.max(1, paint.ink && wide > 3 && !crowd ? wide - 1 : wide), paint.height);
		if (crowd) pen.globalAlpha = 1;
		if (!paint.ink || wide < 28) continue;
		const x = Math.max(left, 0) + 4;
		pen.fillStyle = inUse = crowd ? colour("text") : paint.ink;
		fitText(pen, visible(paint.label.text) + (many > 1 && lane.kind !== "running" ? ` ×${count(many)}` : ""), x, middle + 0.5, right - x - 4);
	}
}
