// Builds elements. A string always becomes a text node, so nothing from a trace is ever markup.

export type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | number | boolean | undefined>;

export function el<Tag extends keyof HTMLElementTagNameMap>(
	tag: Tag,
	attributes: Attributes = {},
	...children: Child[]
): HTMLElementTagNameMap[Tag] {
	const element = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes)) {
		if (value !== undefined && value !== false)
			element.setAttribute(name, value === true ? "" : String(value));
	}
	fill(element, ...children);
	return element;
}

export function fill(element: Element, ...children: Child[]): void {
	element.replaceChildren(...children.filter((child): child is Node | string => !!child));
}

export function button(label: Child, action: () => void, attributes: Attributes = {}): HTMLButtonElement {
	const element = el("button", { type: "button", ...attributes }, label);
	element.addEventListener("click", action);
	return element;
}

export function dropdown(label: string, options: [value: string, text: string][]): HTMLSelectElement {
	return el("select", { "aria-label": label }, ...options.map(([value, text]) => el("option", { value }, text)));
}

export function textInput(label: string, attributes: Attributes = {}): HTMLInputElement {
	return el("input", { type: "text", "aria-label": label, spellcheck: "false", autocomplete: "off", ...attributes });
}

export function swatch(colour: string, shape = ""): HTMLElement {
	const element = el("i", { class: `swatch ${shape}` });
	element.style.setProperty("--swatch", colour);
	return element;
}

/** What a view shows in place of its content. */
export function emptyState(title: string, ...explanation: Child[]): HTMLElement {
	return el("div", { class: "empty" }, el("h3", {}, title), el("p", {}, ...explanation));
}

export function isTyping(event: Event): boolean {
	return event.target instanceof Element && event.target.matches("input[type=text], input[type=search], select, textarea");
}

/** True at the end of a drag that selected text, which is not meant as a click. */
export function selectedText(): boolean {
	return getSelection()?.isCollapsed === false;
}

/** Returns a function that runs `draw` once before the next frame, however often it is called. */
export function oncePerFrame(draw: () => void): () => void {
	let pending = false;
	return () => {
		if (pending) return;
		pending = true;
		requestAnimationFrame(() => {
			pending = false;
			draw();
		});
	};
}

export function clamp(value: number, low: number, high: number): number {
	return Math.max(low, Math.min(high, value));
}
