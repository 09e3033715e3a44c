export { FirstRun } from "./FirstRun.js";
export { ProvidersPage } from "./ProvidersPage.js";
