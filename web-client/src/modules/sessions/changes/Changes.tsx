import { lazy } from "../../../ui/lazy.js";

export const Changes = lazy(async () => (await import("./ChangesTab.js")).ChangesTab);
