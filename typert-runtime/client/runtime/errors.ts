import type { GatewayDetails } from "./codes.js";

/** A failed call. `code` says why, and decides what `details` holds. */
export class RemoteError<Code extends string = string, Details = unknown> extends Error {
  override readonly name = "RemoteError";
  readonly code: Code;
  readonly details: Details;

  constructor(code: Code, message: string, details: Details, options?: { cause?: unknown }) {
    super(message);
    // As `Error` does it since ES2022.
    if (options) Object.defineProperty(this, "cause", { value: options.cause, writable: true });
    this.code = code;
    this.details = details;
  }
}

/** What any call may fail with, beside the errors that its method declares. */
export type GatewayError = { [Code in keyof GatewayDetails]: RemoteError<Code, GatewayDetails[Code]> }[keyof GatewayDetails];

/** A mistake that the client sees by itself. */
export function badRequest(message: string): RemoteError {
  return new RemoteError("bad-request", message, { issues: [] });
}

/** An error as it travels. */
export interface WireError {
  code: string;
  message: string;
  details: unknown;
}

export function fromWire({ code, message, details }: WireError): RemoteError {
  return new RemoteError(code, message, details);
}
