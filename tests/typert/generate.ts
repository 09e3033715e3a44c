import { execFileSync } from "node:child_process";
import { binary } from "../support/programs.js";

/** Writes the fixture's client in `generated/`, before any test imports it. */
export default function generate(): void {
  execFileSync(binary("typert-fixture"), ["gen-client"], { stdio: "pipe" });
}
