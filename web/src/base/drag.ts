// Tells a drag from a click, and follows the pointer beyond the element.

export interface Drag {
	/** The distances are from where the button went down. */
	move(dx: number, dy: number, event: PointerEvent): void;
	end?(): void;
	click?(): void;
}

const SLACK = 3;

export function onDrag(element: HTMLElement, begin: (event: PointerEvent) => Drag | undefined): void {
	element.addEventListener("pointerdown", (down) => {
		const drag = down.button === 0 ? begin(down) : undefined;
		if (!drag) return;
		const listening = new AbortController();
		const options = { signal: listening.signal };
		let moved = false;
		const move = (event: PointerEvent) => {
			const dx = event.clientX - down.clientX;
			const dy = event.clientY - down.clientY;
			moved ||= Math.hypot(dx, dy) > SLACK;
			if (moved) drag.move(dx, dy, event);
		};
		const finish = (event: PointerEvent) => {
			listening.abort();
			if (moved) drag.end?.();
			else if (event.type === "pointerup") drag.click?.();
		};
		element.setPointerCapture(down.pointerId);
		element.addEventListener("pointermove", move, options);
		element.addEventListener("pointerup", finish, options);
		element.addEventListener("pointercancel", finish, options);
	});
}
