// Options and keys for TanStack Query. It imports only types, so it serves every framework's adapter.

import type { DataTag, InfiniteData, InfiniteQueryPageParamsOptions, QueryKey, SkipToken } from "@tanstack/query-core";
import type { ErrorOf } from "./call.js";
import type { HostSignal } from "./host.js";
import type { QueryOptions } from "./query.js";

export interface QueriesOptions {
  /** Comes first in every key, so that two clients can share one cache. */
  keyPrefix?: string | undefined;
}

export interface Keyed {
  /** The start of every key below this one, for a filter such as that of `invalidateQueries`. */
  $key(): QueryKey;
}

/** Mapping over the client's own methods gives each helper their docs, and their definition in Rust. */
export type Namespace<Methods, Helpers> = Keyed & {
  readonly [Name in keyof Methods as Name extends keyof Helpers ? Name : never]: Helpers[Name & keyof Helpers];
};

/** The helpers of a query. `Args` are its arguments by position, and `Named` the same by name. */
export interface Query<Method, Args extends unknown[], Named> {
  /** The start of this query's keys, plain or infinite. With `args`, only of those that have these values. */
  $key(args?: Partial<Named>): QueryKey;
  /** The exact key of one call, typed for `getQueryData` and `setQueryData`. */
  queryKey(...args: Args): DataTag<QueryKey, Data<Method>, ErrorOf<Method>>;
  /** Options for `useQuery` and its like. Spread them to add your own. */
  queryOptions(...args: Args): PlainOptions<Method, never>;
  /** With `skipToken` in place of the arguments, the query is disabled. */
  queryOptions(...args: Args | [SkipToken] | FirstOrSkip<Args>): PlainOptions<Method, SkipToken>;
  /** Options for `useInfiniteQuery` and its like. `args` gives the arguments of each page. */
  infiniteQueryOptions<PageParam>(
    args: (pageParam: PageParam) => Args,
    paging: Paging<Method, PageParam>,
  ): InfiniteOptions<Method, PageParam, never>;
  /** With `skipToken` in place of `args`, the query is disabled. */
  infiniteQueryOptions<PageParam>(
    args: ((pageParam: PageParam) => Args) | SkipToken,
    paging: Paging<Method, PageParam>,
  ): InfiniteOptions<Method, PageParam, SkipToken>;
}

/** The helpers of a method that changes something, or has a file. `Named` are its arguments by name. */
export interface Mutation<Method, Named> extends Keyed {
  /** Options for `useMutation` and its like. Spread them to add your own. */
  mutationOptions(): MutationOptions<Method, Named>;
}

type Value<Method> = Method extends (...args: never) => Promise<infer Result> ? Result : never;

/** TanStack refuses `undefined` as a query's data. */
type Data<Method> = undefined extends Value<Method> ? null : Value<Method>;

/** Allows `queryOptions(id ?? skipToken, limit)`. */
type FirstOrSkip<Args extends unknown[]> = { [At in keyof Args]: At extends "0" ? Args[At] | SkipToken : Args[At] };

/** None of these is set. TanStack infers the error's type from them, and from the others if a user replaces one. */
export interface ErrorHints<Failure> {
  retry?: (failures: number, error: Failure) => boolean;
  retryDelay?: (failures: number, error: Failure) => number;
  throwOnError?: (error: Failure) => boolean;
}

/** TanStack's own type holds its `QueryClient`, which does not match if an adapter has another copy of the package. */
export interface Context {
  signal: HostSignal;
  pageParam?: unknown;
}

export interface PlainOptions<Method, Skip> extends ErrorHints<ErrorOf<Method>> {
  queryKey: DataTag<QueryKey, Data<Method>, ErrorOf<Method>>;
  queryFn: ((context: Context) => Promise<Data<Method>>) | Skip;
}

export interface Paging<Method, PageParam> extends InfiniteQueryPageParamsOptions<Data<Method>, PageParam> {
  maxPages?: number;
}

export interface InfiniteOptions<Method, PageParam, Skip> extends Paging<Method, PageParam>, ErrorHints<ErrorOf<Method>> {
  queryKey: DataTag<QueryKey, InfiniteData<Data<Method>, PageParam>, ErrorOf<Method>>;
  queryFn: ((context: Context) => Promise<Data<Method>>) | Skip;
}

export interface MutationOptions<Method, Named> extends ErrorHints<ErrorOf<Method>> {
  mutationKey: QueryKey;
  mutationFn: (args: Named) => Promise<Value<Method>>;
}

/** What the generator lists of each method, by namespace: `query` or `mutation`, and then the names of its arguments. */
export type Methods = Record<string, Record<string, string[]>>;

type Invoke = (...values: unknown[]) => Promise<unknown>;

/** The helpers of every method. `tanstack.ts` gives them their types. */
export function createQueries(remote: object, methods: Methods, { keyPrefix }: QueriesOptions = {}): unknown {
  return group(keyPrefix === undefined ? [] : [keyPrefix], methods, (namespaceKey, members, namespace) =>
    group(namespaceKey, members, (key, [kind, ...names], name) => {
      // Looked up at each call, so that a test's spy on the client sees it.
      const invoke: Invoke = (...values) => (remote as Record<string, Record<string, Invoke>>)[namespace]![name]!(...values);
      return (kind === "query" ? query : mutation)(key, names, invoke);
    }),
  );
}

function group<Member>(
  key: string[],
  members: Record<string, Member>,
  helpers: (key: string[], member: Member, name: string) => object,
): object {
  const entries = Object.entries(members).map(([name, member]) => [name, helpers([...key, name], member, name)]);
  return { ...Object.fromEntries(entries), $key: () => [...key] };
}

/** JSON writes NaN as `null`, and the call with NaN must not find the cached data of the call with `null`. */
function keepApart(_: string, value: unknown): unknown {
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

function query(key: string[], names: string[], invoke: Invoke): object {
  const keyOf = (named: object): unknown[] => [...key, JSON.parse(JSON.stringify(named, keepApart))];
  const queryKey = (...values: unknown[]): unknown[] => keyOf(Object.fromEntries(names.map((name, at) => [name, values[at]])));

  async function fetchData(values: unknown[], signal: HostSignal): Promise<unknown> {
    // TanStack retries, and the client's own retries would multiply with those.
    const options: QueryOptions = { signal, retry: () => undefined };
    return (await invoke(...names.map((_, at) => values[at]), options)) ?? null;
  }

  return {
    $key: (args?: object) => (args ? keyOf(args) : [...key]),
    queryKey,
    queryOptions(...values: unknown[]) {
      // No argument can be a symbol, so `skipToken` is known without importing it.
      // A disabled query still reads the cache, so it must not share the key of a call with no arguments.
      if (typeof values[0] === "symbol") return { queryKey: [...key, "skipped"], queryFn: values[0] };
      return { queryKey: queryKey(...values), queryFn: ({ signal }: Context) => fetchData(values, signal) };
    },
    infiniteQueryOptions(args: ((pageParam: unknown) => unknown[]) | symbol, paging: { initialPageParam: unknown }) {
      if (typeof args === "symbol") return { ...paging, queryKey: [...key, "skipped", "infinite"], queryFn: args };
      return {
        ...paging,
        queryKey: [...queryKey(...args(paging.initialPageParam)), "infinite"],
        queryFn: ({ pageParam, signal }: Context) => fetchData(args(pageParam), signal),
      };
    },
  };
}

function mutation(key: string[], names: string[], invoke: Invoke): object {
  const mutationFn = (args?: Record<string, unknown>): Promise<unknown> => invoke(...names.map((name) => args?.[name]));
  return { $key: () => [...key], mutationOptions: () => ({ mutationKey: [...key], mutationFn }) };
}
