// A table of results as real text, sorted by a click on a heading. Its rows can lead somewhere.

import { Cell, Column, Table } from "../api/types";
import { button, el, fill, selectedText } from "../base/dom";
import { brief, count, duration, plural, share, size, visible } from "../base/format";
import { timeOfDay } from "../base/time";

/** A row by the keys of its columns, the hidden ones too. */
export type Record = { [key: string]: Cell | undefined };

export interface Links {
	/** What a click on the row does, if anything. */
	row(record: Record): (() => void) | undefined;
	/** What its Histogram button does, if it has one. */
	histogram?(record: Record): void;
}

/** The first of these that a table has gets bars. */
const WEIGHTS = ["total_ns", "wait_ns", "cpu_ns", "duration_ns", "count"];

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

function moveFocus(event: KeyboardEvent): void {
	const row = event.target;
	if (!(row instanceof HTMLTableRowElement)) return;
	const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
	if (event.key === "Enter") row.click();
	if (!(next instanceof HTMLElement)) return;
	next.focus();
	event.preventDefault();
}

export function resultTable(table: Table, links: Links): HTMLElement {
	const records: Record[] = table.rows.map((row) => Object.fromEntries(table.columns.map((column, i) => [column.key, row[i]])));
	const columns = table.columns.filter((column) => !column.hidden && records.some((record) => (record[column.key] ?? "") !== ""));
	const weight = WEIGHTS.find((key) => columns.some((column) => column.key === key));
	const heaviest = records.reduce((most, record) => Math.max(most, Number(record[weight ?? ""])), 1);
	const body = el("tbody");
	const kind = (column: Column) => (column.kind === "text" ? "text" : column.kind === "time" ? "figure code" : "figure");

	const cell = (column: Column, record: Record) => {
		const element = el("td", { class: kind(column), "data-key": column.key }, cellText(column, record[column.key]));
		if (column.kind === "duration") element.title = `${count(record[column.key] ?? 0)} ns`;
		if (column.key !== weight) return element;
		element.classList.add("weighed");
		element.style.setProperty("--weight", `${(100 * Number(record[weight])) / heaviest}%`);
		return element;
	};
	const row = (record: Record, index: number) => {
		const action = links.row(record);
		const histogram = links.histogram && button("Histogram", () => links.histogram?.(record), { class: "link", tabindex: index ? -1 : 0 });
		const element = el("tr", { class: action && "leads", tabindex: index ? -1 : 0 }, ...columns.map((column) => cell(column, record)), histogram && el("td", {}, histogram));
		element.addEventListener("click", (event) => event.target !== histogram && !selectedText() && action?.());
		return element;
	};
	const headings = columns.map((column) => {
		const heading = el("th", { class: kind(column).replace(" code", "") }, button(column.title, () => {
			const reversed = heading.dataset.sort === "natural";
			headings.forEach((each) => delete each.dataset.sort);
			heading.dataset.sort = reversed ? "reversed" : "natural";
			records.sort((a, b) => order(column, a[column.key], b[column.key]) * (reversed ? -1 : 1));
			fill(body, ...records.map(row));
		}));
		return heading;
	});

	fill(body, ...records.map(row));
	body.addEventListener("keydown", moveFocus);
	return el("div", { class: "result", "data-table": table.key },
		el("h3", {}, table.title),
		el("table", {}, el("thead", {}, el("tr", {}, ...headings, links.histogram && el("th"))), body),
		!!table.left_out && el("p", { class: "note" }, `And ${plural(table.left_out, "smaller row")}, which the command shows with --top 0.`));
}
