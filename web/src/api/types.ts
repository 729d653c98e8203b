// The server's answers, as docs/viewer-api.md describes them.

import { JsonObject, Whole } from "../base/json";

export interface Problem {
	error: string;
	parameter?: string;
	column?: number;
	hint?: string;
}

export interface Lack {
	what: string;
	events: string;
	option?: string;
}

export interface Trace {
	open: boolean;
	generation: number;
	name?: string;
	paths?: string[];
	bytes?: Whole;
	first_ts?: string | null;
	last_ts?: string | null;
	utc_offset_s?: number;
	events?: Whole | null;
	approximate?: boolean;
	lost?: Whole;
	lost_packets?: Whole;
	growing?: boolean;
	notices?: { kind: string; text: string }[];
	summaries?: { state: "building" | "ready" | "failed"; progress: number; error?: string };
	lacks?: Record<string, Lack[] | undefined>;
}

export interface Names {
	events: { name: string; fields: { name: string; numeric: boolean }[] }[];
	scopes: string[];
}

export interface Completion {
	from: number;
	items: { text: string; kind: string }[];
	problem: Problem | null;
}

interface OverTime {
	begin_ts: string;
	end_ts: string;
}

export interface Loss extends OverTime {
	events: Whole;
	packets: Whole;
}

export interface Density extends OverTime {
	approximate: boolean;
	counts: number[];
	losses: Loss[];
}

export interface Plot extends OverTime {
	counts: number[];
	min: (Whole | null)[];
	max: (Whole | null)[];
	mean: (Whole | null)[];
}

export interface CpuUse extends OverTime {
	total: number[];
	series: { row: number; name: string; busy: number[] }[];
	lacks: Lack[];
}

export interface Lane {
	kind: string;
	depth: number;
}

export interface Row {
	id: number;
	kind: string;
	name: string;
	tid: number | null;
	pid: number | null;
	process: string | null;
	first_ts: string | null;
	last_ts: string | null;
	busy_ns: Whole;
	lanes: Lane[];
}

export interface Rows {
	total: number;
	lacks: Lack[];
	rows: Row[];
}

export interface Label {
	text: string;
	class: string;
	tid?: number;
}

export interface Arrow {
	kind: string;
	from: number;
	to: number;
	start: number;
	end: number;
}

export interface Timeline extends OverTime {
	rows: { id: number; lanes: (Lane & { spans: Whole[] })[] }[];
	labels: Record<string, Label | undefined>;
	arrows?: Arrow[];
	arrows_left_out?: number;
}

export interface Span extends OverTime, Omit<Label, "tid"> {
	tid: number | null;
	event: string | null;
}

export interface TraceEvent {
	id: string;
	ts: string | null;
	name: string;
	pid?: number;
	tid?: number;
	comm?: string;
	cpu?: number;
	context?: JsonObject;
	fields: JsonObject;
	text?: string;
	/** Who had its CPU, where an event names no thread. */
	on_cpu?: { text: string; tid: number | null };
}

export interface Events {
	events: TraceEvent[];
	previous: string | null;
	next: string | null;
	disordered?: boolean;
	warnings?: string[];
}

export interface Frame {
	function: string | null;
	file?: string | null;
	line?: number | null;
	module?: string | null;
}

export interface LockWait {
	name: string;
	kind: string;
	wait_ns: Whole;
	begin_ts: string;
	holder_tid: number | null;
	holder_name: string | null;
	waiter: { frames: Frame[] };
	holder: { frames: Frame[] };
}

export interface EventDetails {
	event: TraceEvent;
	/** The fields that are meant to be read in hexadecimal. */
	hex: string[];
	lock?: LockWait;
}

export type Cell = string | number | null;

export interface Column {
	key: string;
	title: string;
	kind: "text" | "count" | "duration" | "size" | "id" | "time" | "rate" | "share";
	hidden?: boolean;
}

export interface Table {
	key: string;
	title: string;
	left_out?: number;
	columns: Column[];
	rows: Cell[][];
	buckets?: (Bucket & { worst: Specimen })[];
}

/** The longest case of a bucket. */
export interface Specimen {
	ts: string;
	duration_ns: Whole;
	tid: number | null;
	name: string;
	resource: string | null;
}

export interface Losses {
	lost?: Whole;
	lost_packets?: Whole;
	damaged_files?: number;
}

export interface Report<Result> {
	result: (Result & Losses) | null;
	notes?: string[];
	lacks?: Lack[];
	tables?: Table[];
}

export interface Stats {
	events: Whole;
}

export interface Locks {
	locks: LockResult[];
	conditions: LockResult[];
	deadlocks?: Cycle[];
	inversions?: Cycle[] | null;
	waiting?: (LockUse & { for_ns: Whole | null; holders: LockUse[] })[];
	realtime?: (LockUse & { policy: string; priority: number })[];
}

export interface LockUse {
	name: string;
	tid: number | null;
	comm: string | null;
	stack: string[];
}

export interface Cycle {
	steps: { holds: LockUse; wants: LockUse }[];
}

export interface LockShare {
	stack: string[];
	wait_ns: Whole;
	count: Whole;
}

export interface LockResult {
	name: string;
	waiters?: LockShare[];
	holders?: LockShare[];
	worst: { ts: string; wait_ns: Whole; tid: number } | null;
}

/** One pair of events. */
export interface Case {
	duration_ns: Whole;
	ts: string;
	name?: string;
	tid?: number;
	comm?: string;
	fields: JsonObject;
}

export interface Bucket {
	low_ns: Whole;
	high_ns: Whole;
	count: number;
}

export interface Spread {
	count: number;
	min_ns: Whole;
	mean_ns: Whole;
	p50_ns: Whole;
	p90_ns: Whole;
	p99_ns: Whole;
	max_ns: Whole;
	total_ns: Whole;
	buckets: Bucket[];
}

export interface Latency extends Spread {
	unmatched: number;
	worst: Case[];
	by: string[];
	group_count: number;
	groups: (Spread & { key: Cell[] })[];
}

export interface Part {
	cause: string;
	state: string;
	ns: Whole;
	text: string;
	by: Agent[];
}

export interface Agent {
	ns: Whole;
	text: string;
	stack?: string[];
	parts: Part[];
}

export interface Why {
	slowest: (Case & { parts: Part[] })[];
	lacks: { text: string }[];
}

export interface Recording {
	state: string;
	target?: string;
	mode: string;
	events: Whole;
	lost: Whole;
	bytes?: Whole;
	elapsed_ns: Whole;
	buffer_size?: number;
	buffer_used?: number;
	warnings?: string[];
}

export interface Control {
	recording: Recording | null;
	traces: { id: number; name: string; path: string; kind: string; open: boolean }[];
	kernel: boolean;
}

export interface Process {
	pid: number;
	name: string;
	command: string;
	instrumented: boolean;
}
