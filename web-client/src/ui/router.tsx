import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";

import { drawerOpen } from "./layout.js";

/** The path in the address bar. */
export const path = signal(location.pathname);
addEventListener("popstate", () => (path.value = location.pathname));

export function navigate(to: string): void {
  if (to !== location.pathname) history.pushState(null, "", to);
  path.value = location.pathname;
  drawerOpen.value = false;
}

interface LinkProps {
  to: string;
  class?: string;
  title?: string;
  /** By default, whether the address bar shows `to`. */
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current = path.value === to, ...rest }: LinkProps) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  };
  return <a href={to} aria-current={current ? "page" : undefined} onClick={follow} {...rest} />;
}
