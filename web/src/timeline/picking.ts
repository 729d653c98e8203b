// Which span is at a point or comes next, what to say of it, and how it becomes the selection.

import { get } from "../api/client";
import { Lane, Row, Span } from "../api/types";
import { count, duration, threadName, visible } from "../base/format";
import { Range, timeOfDay } from "../base/time";
import { Tip } from "../base/tooltip";
import { Selection } from "../shell/state";
import { lookOf } from "./looks";
import { Piece } from "./tiles";

/** The piece at `time`, or else the nearest within `slack` nanoseconds. */
export function pieceAt(pieces: Piece[], time: bigint, slack: number): Piece | undefined {
	let best: Piece | undefined;
	let nearest = slack;
	for (const piece of pieces) {
		const away = Math.max(0, Number(piece.begin - time), Number(time - piece.end));
		if (away <= nearest) [best, nearest] = [piece, away];
	}
	return best;
}

/** The first piece that begins after `time`, or the last that begins before it. */
export function pieceBeside(pieces: Piece[], time: bigint, forward: boolean): Piece | undefined {
	return forward ? pieces.find((piece) => piece.begin > time) : pieces.filter((piece) => piece.begin < time).pop();
}

export function describe(row: Row, lane: Lane, piece: Piece): Tip {
	const meaning = lookOf(lane.kind, piece.label).title;
	const lasts = duration(piece.end - piece.begin);
	const title = visible(piece.label.text) || meaning;
	const where = threadName(row.name, row.tid);
	if (piece.count > 1) return { title: `Mostly ${title}`, lines: [`${count(piece.count)} ${lane.kind === "event" ? "events" : "spans"} in ${lasts}; zoom in to part them`, where] };
	const what = lane.kind === "event" ? meaning : `${meaning}, ${lasts}`;
	return { title, lines: [what, timeOfDay(piece.begin), where] };
}

/** Asks the server, which knows the single span behind a crowd of them. */
export async function spanAt(row: Row, lane: Lane, ts: bigint, slack: number, signal: AbortSignal): Promise<Selection | null> {
	const query = { row: row.id, lane: lane.kind, depth: lane.depth, ts, within: Math.ceil(slack) };
	const { span } = await get<{ span: Span | null }>("span", query, signal);
	return span && {
		ts: BigInt(span.begin_ts), end: BigInt(span.end_ts), name: span.text, kind: span.class,
		event: span.event ?? undefined, tid: span.tid ?? row.tid ?? undefined, row: row.id, lane: lane.kind, depth: lane.depth,
	};
}

/** The row that a selection is on: the one it names, or else that of its thread at the time. */
export function rowOf(rows: Row[], chosen: Selection): Row | undefined {
	const named = rows.find((row) => row.id === chosen.row);
	if (named) return named;
	const { resource } = chosen;
	if (resource !== undefined) return rows.find((row) => row.kind !== "thread" && ` ${row.name} `.includes(` ${resource} `));
	if (chosen.tid === undefined) return undefined;
	const lives = (row: Row): Range => ({ begin: BigInt(row.first_ts ?? chosen.ts), end: BigInt(row.last_ts ?? chosen.ts) });
	const threads = rows.filter((row) => row.tid === chosen.tid);
	return threads.find((row) => lives(row).begin <= chosen.ts && chosen.ts <= lives(row).end) ?? threads[0];
}
