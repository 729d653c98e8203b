// Where each group, row and lane of a timeline lies, from the top.

import { Lane, Row } from "../api/types";
import { threadName } from "../base/format";

export interface Group {
	key: string;
	title: string;
	rows: Row[];
}

export interface PlacedLane extends Lane {
	top: number;
	height: number;
}

/** A group's heading, or else one of its rows. */
export interface Item {
	top: number;
	height: number;
	group: Group;
	row?: Row;
	lanes: PlacedLane[];
}

const HEADING = 24;
const PADDING = 4;
const LEAST_ROW = 24;
const LANE_HEIGHTS: Record<string, number | undefined> = { state: 14, event: 11, running: 22 };
const RESOURCES: Record<string, string | undefined> = { cpu: "CPUs", irq: "Interrupts", softirq: "Softirqs", device: "Block devices" };

function titleOf(row: Row): string {
	if (row.kind !== "thread") return RESOURCES[row.kind] ?? row.kind;
	return row.pid === null || row.pid < 0 ? "Unknown process" : threadName(row.process, row.pid);
}

/** Instrumented programs come first, and then the processes that ran longest. Resources keep their order. */
function ordered(groups: Group[]): Group[] {
	const weighed = groups.map((group) => ({
		group,
		scoped: Number(group.rows.some((row) => row.lanes.some((lane) => ["scope", "async", "lock"].includes(lane.kind)))),
		busy: group.rows.reduce((sum, row) => sum + Number(row.busy_ns), 0),
	}));
	return weighed.sort((a, b) => b.scoped - a.scoped || b.busy - a.busy).map(({ group }) => group);
}

export function grouped(rows: Row[]): Group[] {
	const groups = new Map<string, Group>();
	for (const row of rows) {
		const key = row.kind === "thread" ? String(row.pid) : row.kind;
		const group = groups.get(key) ?? { key, title: titleOf(row), rows: [] };
		group.rows.push(row);
		groups.set(key, group);
	}
	return ordered([...groups.values()]);
}

function placeRow(group: Group, row: Row, top: number): Item {
	const heights = row.lanes.map((lane) => LANE_HEIGHTS[lane.kind] ?? 16);
	const needed = heights.reduce((sum, each) => sum + each + 1, 0);
	const height = Math.max(LEAST_ROW, needed + 2 * PADDING);
	let y = top + Math.floor((height - needed) / 2);
	const lanes = row.lanes.map((lane, i) => {
		const placed = { ...lane, top: y, height: heights[i] ?? 0 };
		y += placed.height + 1;
		return placed;
	});
	return { top, height, group, row, lanes };
}

export class Layout {
	readonly items: Item[] = [];
	height = 0;
	private readonly byRow = new Map<number, Item>();

	constructor(readonly groups: Group[] = [], readonly folded: ReadonlySet<string> = new Set()) {
		for (const group of groups) {
			const heading = this.add({ top: this.height, height: HEADING, group, lanes: [] });
			for (const row of group.rows) this.byRow.set(row.id, folded.has(group.key) ? heading : this.add(placeRow(group, row, this.height)));
		}
	}

	private add(item: Item): Item {
		this.items.push(item);
		this.height += item.height;
		return item;
	}

	/** A row's item, or its group's heading if that is folded. */
	of(row: number): Item | undefined {
		return this.byRow.get(row);
	}

	/** The index of the first item that reaches below `y`. */
	indexAt(y: number): number {
		let [low, high] = [0, this.items.length];
		while (low < high) {
			const middle = (low + high) >> 1;
			const item = this.items[middle];
			if (item && item.top + item.height <= y) low = middle + 1;
			else high = middle;
		}
		return low;
	}

	between(top: number, bottom: number): Item[] {
		return this.items.slice(this.indexAt(top), this.indexAt(bottom) + 1);
	}
}
