// What the schemas in `zod.ts` need to give the gateway's verdict where Zod's own would differ.

import * as z from "zod";
import { RemoteError } from "./errors.js";
import { host } from "./host.js";

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
type Check<Value> = z.core.$ZodCheck<Value>;

const MAX_ISSUES = 20;

/** The client's `check` option for these methods. It fails as the gateway would. */
export function checker(methods: Record<string, { args: z.ZodType }>): (endpoint: string, args: string) => void {
  return (endpoint, args) => {
    const found = methods[endpoint]?.args.safeParse(JSON.parse(args)).error?.issues ?? [];
    const issues = found.slice(0, MAX_ISSUES).map(({ path, message }) => ({ path: pointer(path), message }));
    if (!issues[0]) return;
    const details = { issues, truncated: found.length > MAX_ISSUES };
    throw new RemoteError("input-invalid", `${issues[0].path}: ${issues[0].message}`, details);
  };
}

function pointer(path: PropertyKey[]): string {
  return path.map((step) => `/${String(step).replace(/~/g, "~0").replace(/\//g, "~1")}`).join("");
}

/** A type that holds itself. */
export function later<Value>(schema: () => z.ZodType): z.ZodType<Value, Value> {
  return z.lazy(schema) as z.ZodType<Value, Value>;
}

export const json: z.ZodType<Json, Json> = verbatim<Json>(z.json(), z.json().optional());

export function map<Key extends z.ZodType<string, string>, Value extends z.ZodType>(
  key: Key,
  value: Value,
): MapSchema<Key, Value> {
  const proto = key.safeParse("__proto__").success ? value : z.never();
  return verbatim(z.partialRecord(key, value), proto.optional());
}

export type MapSchema<Key extends z.ZodType<string, string>, Value extends z.ZodType> = z.ZodType<
  Entries<z.output<Key>, z.output<Value>>,
  Entries<z.output<Key>, z.output<Value>>
>;

type Entries<Key extends string, Value> = string extends Key ? { [key: string]: Value } : { [key in Key]?: Value };

/** How many keys a map may have. */
export function size(min: number, max: number): Check<object> {
  return z.refine<object>((entries) => {
    const count = Object.keys(Object(entries) as object).length;
    return count >= min && count <= max;
  }, `Invalid object: expected ${min} to ${max} keys`);
}

export type OwnKeys<Schema extends z.ZodObject> = z.ZodType<z.output<Schema>, z.input<Schema>>;

/** An object with a field that is called `__proto__`, `constructor` or the like. */
export function ownKeys<Schema extends z.ZodObject>(object: Schema): OwnKeys<Schema> {
  return verbatim(object, own(object.shape, "__proto__") as z.ZodType | undefined) as never;
}

export type Aliased<Schema extends z.ZodType> = z.ZodType<z.output<Schema>, z.input<Schema>>;

/** An object whose fields have other names too. An alias beside its field stays, and so is refused. */
export function aliased<Schema extends z.ZodType>(object: Schema, aliases: [alias: string, name: string][]): Aliased<Schema> {
  const rename = (value: unknown): unknown => {
    if (typeof value !== "object" || !value || Array.isArray(value)) return value;
    const entries = new Map(Object.entries(value));
    for (const [alias, name] of aliases) {
      if (entries.has(alias) && !entries.has(name)) entries.set(name, entries.get(alias)).delete(alias);
    }
    return Object.fromEntries(entries);
  };
  return z.preprocess(rename, object) as never;
}

/** Judges a value and leaves it as it is. Zod drops the key `__proto__`, and reads inherited ones. */
function verbatim<Value>(schema: z.ZodType, proto: z.ZodType | undefined): z.ZodType<Value, Value> {
  return z.custom<Value>().superRefine((value, context) => {
    const isPlain = typeof value === "object" && value && Object.getPrototypeOf(value) === Object.prototype;
    const bare: unknown = isPlain ? Object.assign(Object.create(null), value) : value;
    for (const issue of schema.safeParse(bare).error?.issues ?? []) context.addIssue({ ...issue });
    for (const issue of proto?.safeParse(own(value, "__proto__")).error?.issues ?? []) {
      context.addIssue({ ...issue, path: ["__proto__", ...issue.path] });
    }
  });
}

function own(object: unknown, key: string): unknown {
  return Object.getOwnPropertyDescriptor(Object(object), key)?.value;
}

export const nonzero: Check<number> = z.refine<number>((number) => number !== 0, "Invalid number: expected not 0");

export const unique: Check<unknown[]> = z.refine<unknown[]>(
  (items) => new Set(items.map((item) => JSON.stringify(item, sortKeys))).size === items.length,
  "Invalid array: expected no repeats",
);

function sortKeys(_: string, value: unknown): unknown {
  if (typeof value !== "object" || !value || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)));
}

export function pattern(source: string): Check<string> {
  // The gateway lets any punctuation be escaped. The flag `u` does not.
  const strict = source.replace(/\\([^])/g, (escape, mark: string) =>
    /[ !"#%&',\-:;=@_`~]/.test(mark) ? `\\x${mark.charCodeAt(0).toString(16)}` : escape,
  );
  try {
    return z.regex(new RegExp(strict, "u"));
  } catch {
    // It has syntax that only the gateway knows, such as `(?i)`, so the gateway alone judges it.
    return z.refine(() => true);
  }
}

/** A format that is not listed here has a pattern that says it all, or is left to the gateway. */
export function format(name: string): Check<string> {
  return z.refine<string>(FORMATS.get(name) ?? (() => true), `Invalid string: expected the format ${name}`);
}

const DATE = z.iso.date();
const TIME = /^([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(z|[+-]([01]\d|2[0-3]):[0-5]\d)$/i;
const EMAIL = /^([\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*|".*")@(\[.+\]|[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*)$/i;
const URI = /^[a-z][a-z\d+.-]*:([\w.~:/?#[\]@!$&'()*+,;=-]|%[\da-f]{2})*$/i;

const isDate = (text: string): boolean => DATE.safeParse(text).success;

function isUrl(text: string): boolean {
  try {
    return !!new host.URL(text);
  } catch {
    return false;
  }
}

const FORMATS = new Map<string, (text: string) => boolean>([
  ["date", isDate],
  ["date-time", (text) => isDate(text.slice(0, 10)) && /^t/i.test(text.slice(10)) && TIME.test(text.slice(11))],
  ["email", (text) => EMAIL.test(text)],
  ["uri", (text) => URI.test(text)],
  ["url", isUrl],
]);
