import { effect, signal } from "@preact/signals";

import { Button } from "../ui/controls.js";

const THEMES = [
  { name: "system", icon: "screen" },
  { name: "light", icon: "sun" },
  { name: "dark", icon: "moon" },
] as const;

const chosen = signal(
  Math.max(
    0,
    THEMES.findIndex(({ name }) => name === localStorage.getItem("theme")),
  ),
);
effect(() => void (document.documentElement.dataset.theme = THEMES[chosen.value]!.name));

export function ThemeButton() {
  const { name, icon } = THEMES[chosen.value]!;
  const next = () => {
    chosen.value = (chosen.value + 1) % THEMES.length;
    localStorage.setItem("theme", THEMES[chosen.value]!.name);
  };
  return <Button look="quiet" icon={icon} label={`Theme: ${name}`} onClick={next} />;
}
