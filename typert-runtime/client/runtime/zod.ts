// What the schemas in `zod.ts` need to give the gateway's verdict where Zod's own would differ.

import * as z from "zod";
import { RemoteError } from "./errors.js";
import { FORMATS } from "./zod-formats.js";
import { explain, failingAs, fieldsOf, holding, own } from "./zod-issues.js";

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
type Check<Value> = z.core.$ZodCheck<Value>;

const MAX_ISSUES = 20;

/** The client's `check` option for these methods. It fails as the gateway would. */
export function checker(methods: Record<string, { args: z.ZodType }>): (endpoint: string, args: string) => void {
  return (endpoint, args) => {
    const [schema, value] = [methods[endpoint]?.args, JSON.parse(args) as unknown];
    const found = schema ? explain(schema, value, "") : [];
    if (!found[0]) return;
    const details = { issues: found.slice(0, MAX_ISSUES), truncated: found.length > MAX_ISSUES };
    throw new RemoteError("input-invalid", `${found[0].path}: ${found[0].message}`, details);
  };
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
  return holding({ key, value }, verbatim(z.partialRecord(key, value), proto.optional()));
}

export type MapSchema<Key extends z.ZodType<string, string>, Value extends z.ZodType> = z.ZodType<
  Entries<z.output<Key>, z.output<Value>>,
  Entries<z.output<Key>, z.output<Value>>
>;

type Entries<Key extends string, Value> = string extends Key ? { [key: string]: Value } : { [key in Key]?: Value };

/** How many keys a map may have. */
export function size(min: number, max: number): Check<object> {
  const count = (entries: unknown): number => Object.keys(Object(entries) as object).length;
  const fits = (entries: object): boolean => count(entries) >= min && count(entries) <= max;
  return failingAs(z.refine(fits, `Invalid object: expected ${min} to ${max} keys`), (entries) =>
    count(entries) < min ? { kind: "min-length", limit: min } : { kind: "max-length", limit: max },
  );
}

export type OwnKeys<Schema extends z.ZodObject> = z.ZodType<z.output<Schema>, z.input<Schema>>;

/** An object with a field that is called `__proto__`, `constructor` or the like. */
export function ownKeys<Schema extends z.ZodObject>(object: Schema): OwnKeys<Schema> {
  const proto = own(object.shape, "__proto__") as z.ZodType | undefined;
  return holding({ fields: object.shape, aliases: [] }, verbatim(object, proto)) as never;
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
  return holding({ fields: fieldsOf(object), aliases }, z.preprocess(rename, object)) as never;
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

export const nonzero: Check<number> = failingAs(
  z.refine<number>((number) => number !== 0, "Invalid number: expected not 0"),
  () => ({ kind: "nonzero" }),
);

export const unique: Check<unknown[]> = failingAs(
  z.refine<unknown[]>(
    (items) => new Set(items.map((item) => JSON.stringify(item, sortKeys))).size === items.length,
    "Invalid array: expected no repeats",
  ),
  () => ({ kind: "duplicate" }),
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
    return failingAs(z.regex(new RegExp(strict, "u")), () => ({ kind: "pattern", limit: source }));
  } catch {
    // It has syntax that only the gateway knows, such as `(?i)`, so the gateway alone judges it.
    return z.refine(() => true);
  }
}

/** A format that is not listed here has a pattern that says it all, or is left to the gateway. */
export function format(name: string): Check<string> {
  const check = z.refine<string>(FORMATS.get(name) ?? (() => true), `Invalid string: expected the format ${name}`);
  // The gateway leaves a `url` to the type's own parser.
  return failingAs(check, () => (name === "url" ? { kind: "custom" } : { kind: "format", limit: name }));
}
