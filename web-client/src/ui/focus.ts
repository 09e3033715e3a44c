// With a touch keyboard, Enter is the only way to a new line, and focus would cover half the page.
export const touch = matchMedia("(pointer: coarse)");

export function focusMessageBox(): void {
  if (!touch.matches) document.querySelector<HTMLElement>(".composer textarea")?.focus();
}
