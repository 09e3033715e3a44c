// Typert's tests write this file from the gateway's own list of codes.

/** One thing that is wrong in a request. */
export interface Issue {
  /** A JSON Pointer into the named arguments, such as `/form/email`. */
  path: string;
  /** A stable name for what is wrong, such as `max-length`. */
  kind: string;
  /** What was expected there, for people. */
  message: string;
  /** What the value was held to, such as `80`. */
  limit?: unknown;
  /** In a union, the variant that came closest. */
  variant?: string;
}

/** The details of each error that any call may fail with, by its code. */
export interface GatewayDetails {
  /** The request is no call. */
  "bad-request": {
    issues: Issue[];
  };
  /** An argument is missing or unknown. */
  "arguments-invalid": { missing: string[]; unknown: string[] };
  /** An argument does not fit its schema. */
  "input-invalid": {
    issues: Issue[];
    truncated: boolean;
  };
  /** It is not known who is calling. */
  "unauthorized": { [key: symbol]: never };
  /** This caller may not do this. */
  "forbidden": { [key: symbol]: never };
  /** An id names no object. */
  "lookup-not-found": { lookup: string; argument: string };
  /** The method is not mounted. */
  "method-unavailable": { [key: symbol]: never };
  /** The server is full, or the caller has passed a limit; try again. */
  "too-many-calls": { [key: symbol]: never };
  /** The server failed; its log has the cause. */
  "internal": { [key: symbol]: never };
  /** The method's result breaks its contract. */
  "result-invalid": { [key: symbol]: never };
  /** The service stopped during the call. */
  "cancelled": { [key: symbol]: never };
  /** The service has stopped. */
  "service-unavailable": { [key: symbol]: never };
  /** No reply came, or it was not the gateway's. The method may have run. */
  "transport-failed": { status?: number };
}
