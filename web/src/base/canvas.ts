// A canvas that stays sharp at any size and pixel ratio, and redraws at most once a frame.

import { el, oncePerFrame } from "./dom";
import { colour, onTheme } from "./theme";

export type Pen = CanvasRenderingContext2D;

export class Surface {
	readonly canvas: HTMLCanvasElement;
	/** In CSS pixels; 0 while it is hidden. */
	width = 0;
	height = 0;
	readonly redraw = oncePerFrame(() => this.paint());
	private readonly observer: ResizeObserver;
	private readonly forgetTheme = onTheme(this.redraw);

	constructor(label: string, private readonly draw: (pen: Pen) => void, onResize?: () => void) {
		this.canvas = el("canvas", { role: "img", "aria-label": label });
		this.observer = new ResizeObserver(() => {
			this.width = this.canvas.clientWidth;
			this.height = this.canvas.clientHeight;
			onResize?.();
			this.paint();
		});
		this.observer.observe(this.canvas);
	}

	close(): void {
		this.observer.disconnect();
		this.forgetTheme();
	}

	/** Where a pointer is, from the top left corner. */
	locate(event: MouseEvent): { x: number; y: number } {
		const box = this.canvas.getBoundingClientRect();
		return { x: event.clientX - box.left, y: event.clientY - box.top };
	}

	private paint(): void {
		const pen = this.canvas.getContext("2d");
		if (!pen) return;
		const width = Math.round(this.width * devicePixelRatio);
		const height = Math.round(this.height * devicePixelRatio);
		if (this.canvas.width !== width) this.canvas.width = width;
		if (this.canvas.height !== height) this.canvas.height = height;
		if (!width || !height) return;
		pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		pen.clearRect(0, 0, this.width, this.height);
		pen.font = `11px ${colour("sans")}`;
		pen.textBaseline = "middle";
		pen.textAlign = "left";
		this.draw(pen);
	}
}

/** Draws as much of the text as fits in `room`, or nothing if that is too little to read. */
export function fitText(pen: Pen, text: string, x: number, y: number, room: number): void {
	if (room < 20) return;
	let shown = text.slice(0, Math.ceil(room / 3));
	const width = pen.measureText(shown).width;
	if (width > room || shown.length < text.length) {
		const letters = Math.floor((shown.length * room) / width) - 2;
		if (letters < 3) return;
		shown = `${shown.slice(0, letters)}…`;
	}
	pen.fillText(shown, x, y, room);
}

/** Diagonal stripes, which mark losses by more than their colour. */
export function hatch(pen: Pen, x: number, y: number, width: number, height: number): void {
	pen.save();
	pen.beginPath();
	pen.rect(x, y, width, height);
	pen.clip();
	pen.fillStyle = pen.strokeStyle = colour("loss");
	pen.globalAlpha = width < 5 ? 0.6 : 0.08;
	pen.fill();
	pen.globalAlpha = 0.35;
	pen.beginPath();
	for (let left = x - height; width >= 5 && left < x + width; left += 8) {
		pen.moveTo(left, y + height);
		pen.lineTo(left + height, y);
	}
	pen.stroke();
	pen.restore();
}
