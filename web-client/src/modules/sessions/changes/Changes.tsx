import type { SessionProps } from "../../../shell/context.js";

export function Changes(_: SessionProps) {
  return null;
}
