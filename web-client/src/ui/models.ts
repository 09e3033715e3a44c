import { signal } from "@preact/signals";

/** Counts this page's changes to the providers, so that other modules can read the models again. */
export const providerChanges = signal(0);
