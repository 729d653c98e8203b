// A table of results as real text, sorted by a click on a heading. Its rows can lead somewhere.

import { Cell, Column, Specimen, Table } from "../api/types";
import { button, el, fill, selectedText } from "../base/dom";
import { brief, count, duration, plural, share, size, visible } from "../base/format";
import { timeOfDay } from "../base/time";
import { Bar, histogram } from "./histogram";

/** A row by the keys of its columns, the hidden ones too. */
export type Record = { [key: string]: Cell | undefined };

export interface Links {
	/** What a click on the row does, if anything. */
	row(record: Record): (() => void) | undefined;
	/** What its Histogram button does, if it has one. */
	histogram?(record: Record): void;
	/** What a click on a bar of the table's own histogram does, with the longest case in it. */
	bar?(worst: Specimen): void;
}

/** The first of these that a table has gets bars. */
const WEIGHTS = ["total_ns", "wait_ns", "cpu_ns", "duration_ns", "count"];
/** A report has several tables, so each starts short. */
const FIRST_ROWS = 10;
const LONG_TEXT = 40;

function cellText(column: Column, cell: Cell | undefined): string {
	if (cell === null || cell === undefined) return "";
	switch (column.kind) {
	case "count": return count(cell);
	case "duration": return duration(cell);
	case "size": return size(cell);
	case "time": return timeOfDay(cell);
	case "rate": return `${brief(Number(cell))}/s`.replace(/(\d)\//, "$1 /");
	case "share": return share(Number(cell));
	default: return visible(String(cell));
	}
}

/** Texts, ids and times rise, and figures fall. */
function order(column: Column, a: Cell | undefined, b: Cell | undefined): number {
	if (column.kind === "text") return String(a ?? "").localeCompare(String(b ?? ""));
	if (column.kind === "time") return Number(BigInt(a ?? 0) - BigInt(b ?? 0));
	return (Number(b) - Number(a)) * (column.kind === "id" ? -1 : 1);
}

export function column(key: string, title: string, kind: Column["kind"], hidden = false): Column {
	return { key, title, kind, hidden };
}

export function recordsOf(table: Table): Record[] {
	return table.rows.map((row) => Object.fromEntries(table.columns.map((column, i) => [column.key, row[i]])));
}

/** The commands put a text last because it can be long; here a long one is cut. */
export function withFirst(key: string, table: Table): Table {
	const at = table.columns.findIndex((each) => each.key === key);
	const moved = <Item>(items: Item[]) => [...items.slice(at, at + 1), ...items.filter((_, i) => i !== at)];
	return { ...table, columns: moved(table.columns), rows: table.rows.map(moved) };
}

function capitalised(title: string): string {
	return /^p\d/.test(title) ? title : title.charAt(0).toUpperCase() + title.slice(1);
}

class ResultTable {
	readonly element: HTMLElement;
	private readonly records: Record[];
	private readonly columns: Column[];
	private readonly headings: HTMLElement[];
	private readonly body = el("tbody");
	private readonly weight?: string;
	private readonly heaviest: number;
	private shown = FIRST_ROWS;

	constructor(table: Table, private readonly links: Links) {
		const records = (this.records = recordsOf(table));
		this.columns = table.columns.filter((column) => !column.hidden && records.some((record) => (record[column.key] ?? "") !== ""));
		this.weight = WEIGHTS.find((key) => this.columns.some((column) => column.key === key));
		this.heaviest = records.reduce((most, record) => Math.max(most, Number(record[this.weight ?? ""])), 1);
		this.headings = this.columns.map((column) => this.heading(column));
		const more = button(`Show all ${count(records.length)}`, () => {
			this.shown = Infinity;
			this.show();
			more.remove();
		}, { class: "link more" });
		const toWorst = (bar: Bar) => {
			const worst = table.buckets?.find((bucket) => Number(bucket.high_ns) === bar.high)?.worst;
			if (worst) links.bar?.(worst);
		};
		this.element = el("div", { class: "result", "data-table": table.key },
			el("h3", {}, capitalised(table.title)),
			!!table.buckets?.length && histogram(table.buckets, toWorst),
			el("table", {}, el("thead", {}, el("tr", {}, ...this.headings, links.histogram && el("th"))), this.body),
			records.length > FIRST_ROWS && more,
			!!table.left_out && el("p", { class: "note" }, `The command has ${plural(table.left_out, "smaller row")} besides.`));
		this.body.addEventListener("keydown", (event) => this.key(event));
		this.show();
	}

	private show(): void {
		fill(this.body, ...this.records.slice(0, this.shown).map((record) => this.row(record)));
		this.letTabReach(this.body.rows[0]);
	}

	private heading(column: Column): HTMLElement {
		const heading = el("th", { class: column.kind === "text" ? "text" : "figure" }, button(capitalised(visible(column.title)), () => {
			const reversed = heading.dataset.sort === "natural";
			this.headings.forEach((each) => delete each.dataset.sort);
			heading.dataset.sort = reversed ? "reversed" : "natural";
			this.records.sort((a, b) => order(column, a[column.key], b[column.key]) * (reversed ? -1 : 1));
			this.show();
		}));
		return heading;
	}

	private row(record: Record): HTMLElement {
		const { links } = this;
		const action = links.row(record);
		const more = links.histogram && button("Histogram", () => links.histogram?.(record), { class: "link", tabindex: -1 });
		const cells = this.columns.map((column) => this.cell(column, record[column.key]));
		const row = el("tr", { class: action && "leads", tabindex: -1 }, ...cells, more && el("td", {}, more));
		row.addEventListener("click", (event) => event.target !== more && !selectedText() && action?.());
		return row;
	}

	private cell(column: Column, value: Cell | undefined): HTMLElement {
		const kind = column.kind === "text" ? "text" : column.kind === "time" ? "figure code" : "figure";
		const cell = el("td", { class: kind, "data-key": column.key }, cellText(column, value));
		if (column.kind === "duration") cell.title = `${count(value ?? 0)} ns`;
		if (column.kind === "text" && String(value).length > LONG_TEXT) cell.title = cellText(column, value);
		if (column.key !== this.weight) return cell;
		cell.classList.add("weighed");
		cell.style.setProperty("--weight", `${(100 * Number(value)) / this.heaviest}%`);
		return cell;
	}

	/** Tab stops at one row of a table, and the arrow keys go on from there. */
	private letTabReach(row: HTMLElement | undefined): void {
		this.body.querySelectorAll<HTMLElement>("[tabindex='0']").forEach((each) => (each.tabIndex = -1));
		for (const each of [row, row?.querySelector("button")]) each?.setAttribute("tabindex", "0");
	}

	private key(event: KeyboardEvent): void {
		const row = event.target;
		if (!(row instanceof HTMLTableRowElement)) return;
		const { firstChild, lastChild } = this.body;
		const next = { ArrowUp: row.previousSibling, ArrowDown: row.nextSibling, Home: firstChild, End: lastChild }[event.key];
		if (event.key === "Enter") row.click();
		if (!(next instanceof HTMLElement)) return;
		this.letTabReach(next);
		next.focus();
		event.preventDefault();
	}
}

export function resultTable(table: Table, links: Links): HTMLElement {
	return new ResultTable(table, links).element;
}
