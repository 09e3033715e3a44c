/** A failed call. `code` says why, and decides what `details` holds. */
export class RemoteError<Code extends string = string, Details = unknown> extends Error {
  override readonly name = "RemoteError";
  readonly code: Code;
  readonly details: Details;

  constructor(code: Code, message: string, details: Details, options?: { cause?: unknown }) {
    super(message);
    // As `Error` does it since ES2022.
    if (options) Object.defineProperty(this, "cause", { value: options.cause, writable: true, configurable: true });
    this.code = code;
    this.details = details;
  }
}

/** One thing that is wrong in a request. */
export interface Issue {
  /** A JSON pointer into the named arguments, such as `/request/title`. */
  path: string;
  /** What was expected there. */
  message: string;
}

type Bare<Code> = Code extends string ? RemoteError<Code, { [key: symbol]: never }> : never;

/** What any call may fail with, beside the errors that its method declares. */
export type GatewayError =
  | RemoteError<"arguments-invalid", { missing: string[]; unknown: string[] }>
  | RemoteError<"input-invalid", { issues: Issue[]; truncated: boolean }>
  | RemoteError<"bad-request", { issues: Issue[] }>
  | RemoteError<"lookup-not-found", { lookup: string; argument: string }>
  /** No reply came, or it was not the gateway's. The method may have run. */
  | RemoteError<"transport-failed", { status?: number }>
  | Bare<
      | "unauthorized"
      | "forbidden"
      | "cancelled"
      | "method-unavailable"
      | "service-unavailable"
      | "too-many-calls"
      | "result-invalid"
      | "internal"
    >;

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
