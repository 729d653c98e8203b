// Light or dark. The colours themselves are in style/theme.css, from which canvases take theirs.

const listeners = new Set<() => void>();
const known = new Map<string, string>();
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const SERIES = 8;

/** The value of the custom property --NAME. */
export function colour(name: string): string {
	let value = known.get(name);
	if (value === undefined) {
		value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
		known.set(name, value);
	}
	return value;
}

/** The name of a colour that stays with a text, in every view and every trace. */
export function hueOf(text: string): string {
	let hash = 0;
	for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) >>> 0;
	return `series-${(hash ^ (hash >>> 7)) & (SERIES - 1)}`;
}

/** Returns what ends the listening. */
export function onTheme(listener: () => void): () => void {
	listeners.add(listener);
	return () => listeners.delete(listener);
}

function apply(theme: string): void {
	document.documentElement.dataset.theme = theme;
	known.clear();
	listeners.forEach((listener) => listener());
}

// A cookie outlives the server, whose port, and so whose local storage, differs every time.
function chosen(): string | undefined {
	return /(?:^|; )traza-theme=(light|dark)/.exec(document.cookie)?.[1];
}

export function toggleTheme(): void {
	const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
	document.cookie = `traza-theme=${theme}; path=/; max-age=31536000; samesite=strict`;
	apply(theme);
}

export function startTheme(): void {
	const follow = () => apply(chosen() ?? (systemIsDark.matches ? "dark" : "light"));
	systemIsDark.addEventListener("change", follow);
	follow();
}
