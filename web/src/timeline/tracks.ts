// The scrolling rows of a timeline: names, and one canvas for whichever rows are in sight.

import { Latest } from "../api/client";
import { Problem, Row } from "../api/types";
import { Pen, Surface } from "../base/canvas";
import { clamp, el } from "../base/dom";
import { colour } from "../base/theme";
import { at, contains, length, timeOfDay } from "../base/time";
import { Tip } from "../base/tooltip";
import { lossWords } from "../shell/messages";
import { choose, goTo, zoomToSelection } from "../shell/moves";
import { Selection, state, visibleRange, watch } from "../shell/state";
import { drawArrows } from "./arrows";
import { addGestures } from "./gestures";
import { Group, grouped, Item, Layout, PlacedLane } from "./layout";
import { lossAt, onLosses } from "./losses";
import { Names } from "./names";
import { drawLane, projection } from "./paint";
import { describe, pieceAt, pieceBeside, rowOf, spanAt } from "./picking";
import { drawBackdrop, drawSelectedTime, selectedPixels } from "./ruler";
import { piecesOf, Tiles } from "./tiles";

/** Rows within this many pixels of the window are loaded too. */
const AHEAD = 150;
const SLACK_PIXELS = 4;
const PATIENCE_MS = 200;

/** A lane, or a group's heading. */
interface Place {
	item: Item;
	lane?: PlacedLane;
}

export class Tracks {
	readonly element = el("div", { class: "scroller tracks", tabindex: 0, "aria-label": "Timelines; the arrow keys choose a span" });
	readonly crowded = el("small", { hidden: true }, "(zoom in for all)");
	arrows = false;
	private readonly surface = new Surface("Timelines", (pen) => this.draw(pen), () => this.resized());
	private readonly names = new Names((group) => this.toggle(group));
	private readonly tiles = new Tiles();
	private readonly folded = new Set<string>();
	private readonly loading: Latest;
	private readonly picking: Latest;
	private rows: Row[] = [];
	private layout = new Layout();
	private chosenRow?: Row;
	/** Where the arrow keys are. */
	private cursor?: Place;
	private zoomWhenPicked = false;
	private revealWhenShown = false;

	constructor(onProblem: (problem: Problem) => void) {
		this.element.append(this.names.element, this.surface.canvas);
		this.loading = new Latest(this.surface.canvas, onProblem, PATIENCE_MS);
		this.picking = new Latest(this.element, onProblem);
		addGestures(this.surface, {
			scroller: this.element,
			tip: (x, y) => this.tip(x, y),
			click: (x, y) => this.click(x, y),
			doubleClick: () => (this.picking.busy ? (this.zoomWhenPicked = true) : zoomToSelection()),
		});
		this.element.addEventListener("scroll", () => this.refresh());
		this.element.addEventListener("keydown", (event) => this.key(event.key) && event.preventDefault());
		this.element.addEventListener("blur", this.surface.redraw);
		watch(["range"], () => this.refresh());
		watch(["selection"], () => this.reveal());
		onLosses(this.surface.redraw);
	}

	/** Forgets the spans, as when they are another trace's. */
	reset(): void {
		this.loading.cancel();
		this.tiles.clear();
	}

	setRows(rows: Row[]): void {
		this.rows = rows;
		this.arrange(grouped(rows));
		this.element.scrollTop = 0;
		this.reveal();
	}

	has(selection: Selection): boolean {
		return !!rowOf(this.rows, selection);
	}

	/** Folds every group, or unfolds them if all are folded. */
	toggleAll(): void {
		const { groups } = this.layout;
		if (groups.every((group) => this.folded.has(group.key))) this.folded.clear();
		else groups.forEach((group) => this.folded.add(group.key));
		this.arrange(groups);
	}

	refresh(): void {
		const { width } = this.surface;
		const range = visibleRange();
		this.surface.redraw();
		if (!width) return this.loading.cancel();
		const missing = (margin: number) =>
			this.inSight(margin).flatMap(({ row }) => (row && !this.tiles.covers(row.id, range, width) ? [row.id] : []));
		if (!missing(0).length) return this.loading.cancel();
		this.loading.run(async (signal) => {
			await this.tiles.load(missing(AHEAD), range, width, this.arrows, signal);
			this.surface.redraw();
		});
	}

	private resized(): void {
		if (this.revealWhenShown) this.reveal();
		this.refresh();
	}

	private toggle(group: Group): void {
		if (!this.folded.delete(group.key)) this.folded.add(group.key);
		this.arrange(this.layout.groups);
		const item = this.layout.items.find((each) => each.group === group);
		this.cursor = item && { item };
		this.element.focus({ preventScroll: true });
	}

	private arrange(groups: Group[]): void {
		this.layout = new Layout(groups, this.folded);
		this.cursor = undefined;
		this.names.show(this.layout, [], undefined);
		this.refresh();
	}

	private inSight(margin: number): Item[] {
		const top = this.element.scrollTop;
		return this.layout.between(top - margin, top + this.surface.height + margin);
	}

	/** Scrolls to the selection's row, and unfolds its group. */
	private reveal(): void {
		this.revealWhenShown = !this.surface.height;
		if (this.revealWhenShown) return;
		const row = (this.chosenRow = state.selection ? rowOf(this.rows, state.selection) : undefined);
		const group = row && this.layout.of(row.id)?.group;
		if (group && this.folded.delete(group.key)) this.arrange(this.layout.groups);
		const place = this.chosenPlace();
		if (place) {
			this.cursor = { item: place.item, lane: place.lane ?? place.item.lanes[0] };
			this.scrollTo(place.lane ?? place.item, true);
		}
		this.surface.redraw();
	}

	private chosenPlace(): Place | undefined {
		const item = this.chosenRow && this.layout.of(this.chosenRow.id);
		const chosen = state.selection;
		return item && { item, lane: item.lanes.find((lane) => lane.kind === chosen?.lane && lane.depth === chosen.depth) };
	}

	private scrollTo({ top, height }: { top: number; height: number }, centre: boolean): void {
		const { scrollTop, clientHeight } = this.element;
		if (top >= scrollTop && top + height <= scrollTop + clientHeight) return;
		this.element.scrollTop = centre ? top - Math.max(0, clientHeight - height) / 2 : clamp(scrollTop, top + height + 8 - clientHeight, top - 8);
	}

	private placeAt(y: number): Place | undefined {
		const depth = y + this.element.scrollTop;
		const item = this.layout.items[this.layout.indexAt(depth)];
		const lane = item?.lanes.find((each) => depth < each.top + each.height + 1) ?? item?.lanes[item.lanes.length - 1];
		return item && { item, lane };
	}

	private slack(): number {
		return (SLACK_PIXELS * length(visibleRange())) / this.surface.width;
	}

	private tip(x: number, y: number): Tip | undefined {
		const { item: { row } = { row: undefined }, lane } = this.placeAt(y) ?? {};
		const time = at(visibleRange(), x / this.surface.width);
		const piece = row && lane && pieceAt(piecesOf(this.tiles.get(row.id), lane), time, this.slack());
		const loss = lossAt(time, this.slack());
		this.surface.canvas.style.cursor = piece ? "pointer" : "";
		if (piece) return describe(row, lane, piece);
		return loss && { title: `Lost ${lossWords({ lost: loss.events, lost_packets: loss.packets })}`, lines: [timeOfDay(loss.begin)] };
	}

	private click(x: number, y: number): void {
		const place = this.placeAt(y);
		if (place && !place.item.row) this.toggle(place.item.group);
		else this.pick(place, at(visibleRange(), x / this.surface.width), this.slack());
	}

	private pick(place: Place | undefined, ts: bigint, slack: number): void {
		const row = place?.item.row;
		this.zoomWhenPicked = false;
		this.picking.run(async (signal) => {
			const span = row && place.lane && (await spanAt(row, place.lane, ts, slack, signal));
			const range = visibleRange();
			if (span && (span.ts > range.end || (span.end ?? span.ts) < range.begin)) goTo(span);
			else choose(span ?? { ts, row: row?.id, tid: row?.tid ?? undefined });
			if (span && this.zoomWhenPicked) zoomToSelection();
		});
	}

	/** Returns whether the key meant something. */
	private key(key: string): boolean {
		const step = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Enter: 0 }[key];
		if (step === undefined) return false;
		if (!this.cursor) this.cursor = this.placeAt(0);
		else if (key === "ArrowUp" || key === "ArrowDown") this.moveCursor(this.cursor, step);
		else if (!this.cursor.item.row) this.toggle(this.cursor.item.group);
		else if (step) this.pickBeside(this.cursor, step > 0);
		else zoomToSelection();
		this.surface.redraw();
		return true;
	}

	private moveCursor({ item, lane }: Place, step: number): void {
		const within = lane && item.lanes[item.lanes.indexOf(lane) + step];
		const next = within ? item : this.layout.items[this.layout.indexAt(item.top) + step];
		if (!next) return;
		this.cursor = { item: next, lane: within ?? next.lanes[step > 0 ? 0 : next.lanes.length - 1] };
		this.scrollTo(this.cursor.lane ?? next, false);
	}

	private pickBeside(place: Place, forward: boolean): void {
		if (!place.item.row || !place.lane) return;
		const range = visibleRange();
		const pieces = piecesOf(this.tiles.get(place.item.row.id), place.lane);
		const from = state.selection && contains(range, state.selection.ts) ? state.selection.ts : undefined;
		const shown = pieces.filter((piece) => piece.end >= range.begin && piece.begin <= range.end);
		const piece = from === undefined ? shown[forward ? 0 : shown.length - 1] : pieceBeside(pieces, from, forward);
		if (piece) this.pick(place, piece.count > 1 ? piece.begin : (piece.begin + piece.end) / 2n, this.slack());
	}

	private draw(pen: Pen): void {
		const { width } = this.surface;
		const items = this.inSight(0);
		const chosen = this.chosenPlace();
		this.names.show(this.layout, this.inSight(AHEAD), chosen?.item);
		drawBackdrop(pen, this.surface);
		pen.save();
		pen.translate(0, -Math.round(this.element.scrollTop));
		const drawn = items.flatMap((item) => {
			pen.fillStyle = colour(item.row ? "grid" : "heading");
			pen.fillRect(0, item.row ? item.top + item.height - 1 : item.top, width, item.row ? 1 : item.height);
			const tile = item.row && this.tiles.get(item.row.id);
			return tile ? [{ item, tile, view: projection(tile, visibleRange(), width) }] : [];
		});
		for (const { item, tile, view } of drawn) item.lanes.forEach((lane) => drawLane(pen, tile, lane, view));
		this.crowded.hidden = !this.arrows || (drawArrows(pen, this.layout, drawn, chosen?.item) && !this.tiles.arrowsLeftOut);
		this.drawMarks(pen, chosen);
		pen.restore();
		drawSelectedTime(pen, this.surface);
	}

	private drawMarks(pen: Pen, chosen: Place | undefined): void {
		const edges = selectedPixels(this.surface.width);
		const cursor = this.cursor?.lane ?? this.cursor?.item;
		pen.fillStyle = colour("accent-wash");
		if (cursor && this.element.matches(":focus-visible")) pen.fillRect(0, cursor.top, this.surface.width, cursor.height);
		if (!chosen || !edges) return;
		const { top, height } = chosen.lane ?? { top: chosen.item.top + 2, height: chosen.item.height - 5 };
		const pad = edges[1] - edges[0] < 4 ? 4 : 0;
		for (const [hue, grown] of [["surface", 0], ["text", 1.5]] as const) {
			pen.strokeStyle = colour(hue);
			pen.lineWidth = 1.5;
			pen.strokeRect(edges[0] - pad - grown, top - grown, edges[1] - edges[0] + 2 * (pad + grown), height + 2 * grown);
		}
	}
}
