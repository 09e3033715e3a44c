import { signal } from "@preact/signals";
import type { FunctionComponent } from "preact";

import { Loading, Notice } from "./layout.js";

/** A component whose script is fetched when it is first shown, so that the first page loads without it. */
export function lazy<Props extends object>(load: () => Promise<FunctionComponent<Props>>): FunctionComponent<Props> {
  const loaded = signal<FunctionComponent<Props> | "failed">();
  let loading: Promise<unknown> | undefined;
  return (props) => {
    loading ??= load().then(
      (View) => (loaded.value = View),
      () => (loaded.value = "failed"),
    );
    const View = loaded.value;
    // A browser remembers that an import failed, so only a reload tries it again.
    if (View === "failed") return <Notice tone="bad">This could not be loaded. Reload the page.</Notice>;
    return View ? <View {...props} /> : <Loading />;
  };
}
