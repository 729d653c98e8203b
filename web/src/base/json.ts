// Values as the server sends them.

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
	[key: string]: Json | undefined;
}
/** An integer, which is a string if a double cannot hold it. A time is always one. */
export type Whole = number | string;

export function isObject(value: Json | undefined): value is JsonObject {
	return typeof value === "object" && value !== null && !Array.isArray(value);
}
