// The spans that the server last sent for each row. A pan draws from them until the next arrive.

import { get } from "../api/client";
import { Arrow, Label, Lane, Timeline } from "../api/types";
import { length, Range, whole } from "../base/time";
import { bounds } from "../shell/state";

/** What was asked for: a range, at a number of nanoseconds a pixel. */
interface Extent extends Range {
	scale: number;
}

export interface Tile extends Extent {
	lanes: (Lane & { spans: Float64Array })[];
	labels: Timeline["labels"];
	/** Those that end on this row. */
	arrows: Arrow[];
}

export interface Piece {
	begin: bigint;
	end: bigint;
	label: Label;
	count: number;
}

/** Asked for on each side of the visible range, as a share of it. */
const MARGIN = 0.25;
const MOST_ROWS = 256;
const MOST_PIXELS = 8192;
/** Rows that were not asked for lately are dropped, beyond this many bytes or rows. */
const KEPT_BYTES = 24 << 20;
const KEPT_ROWS = 600;
export const UNLABELLED: Label = { text: "", class: "unknown" };

export function spansOf(tile: Tile | undefined, lane: Lane): Float64Array {
	return tile?.lanes.find((each) => each.kind === lane.kind && each.depth === lane.depth)?.spans ?? new Float64Array();
}

export function piecesOf(tile: Tile | undefined, lane: Lane): Piece[] {
	const spans = spansOf(tile, lane);
	const pieces: Piece[] = [];
	for (let i = 0; tile && i < spans.length; i += 4) {
		const [begin = 0, end = 0, label = 0, count = 0] = spans.subarray(i, i + 4);
		pieces.push({ begin: tile.begin + whole(begin), end: tile.begin + whole(end), label: tile.labels[label] ?? UNLABELLED, count });
	}
	return pieces;
}

function widened(range: Range, width: number): Extent {
	const margin = whole(length(range) * MARGIN);
	const { begin, end } = bounds();
	return {
		begin: range.begin - margin > begin ? range.begin - margin : begin,
		end: range.end + margin < end ? range.end + margin : end,
		scale: length(range) / width,
	};
}

export class Tiles {
	arrowsLeftOut = 0;
	private readonly byRow = new Map<number, Tile>();

	get(row: number): Tile | undefined {
		return this.byRow.get(row);
	}

	clear(): void {
		this.byRow.clear();
	}

	/** Whether the row has all that this range shows at this width. */
	covers(row: number, range: Range, width: number): boolean {
		const tile = this.byRow.get(row);
		return !!tile && tile.begin <= range.begin && tile.end >= range.end && tile.scale === length(range) / width;
	}

	async load(rows: number[], range: Range, width: number, arrows: boolean, signal: AbortSignal): Promise<void> {
		const extent = widened(range, width);
		const query = {
			begin: extent.begin, end: extent.end, arrows: arrows ? 1 : undefined,
			width: Math.min(MOST_PIXELS, Math.ceil(length(extent) / extent.scale)),
		};
		for (let i = 0; i < rows.length; i += MOST_ROWS)
			this.keep(await get<Timeline>("timeline", { ...query, rows: rows.slice(i, i + MOST_ROWS).join(",") }, signal), extent);
		this.trim(rows.length);
	}

	private keep(answer: Timeline, extent: Extent): void {
		this.arrowsLeftOut = answer.arrows_left_out ?? 0;
		for (const row of answer.rows) {
			this.byRow.delete(row.id);
			this.byRow.set(row.id, {
				...extent,
				begin: BigInt(answer.begin_ts),
				lanes: row.lanes.map((lane) => ({ ...lane, spans: new Float64Array(lane.spans as number[]) })),
				labels: answer.labels,
				arrows: answer.arrows?.filter((arrow) => arrow.to === row.id) ?? [],
			});
		}
	}

	private trim(fresh: number): void {
		let bytes = 0;
		[...this.byRow].reverse().forEach(([row, tile], age) => {
			bytes += tile.lanes.reduce((sum, lane) => sum + lane.spans.byteLength, 0);
			if (age >= fresh + 100 && (bytes > KEPT_BYTES || age > KEPT_ROWS)) this.byRow.delete(row);
		});
	}
}
