import { follow, throwIfAborted } from "./abort.js";
import { type CallOptions, type Carried, type Request, type StreamRequest, asRemoteError, encode } from "./call.js";
import { RemoteError } from "./errors.js";
import { type Signal, host } from "./host.js";
import { type HttpOptions, post } from "./http.js";
import type { addScoped } from "./scope.js";

export interface ClientOptions extends HttpOptions {
  /** Carries the calls and streams: `batch()`, `webSocket()`, or a link around one of them or `http()`. */
  link?: Link | undefined;
  /** Sees each call's named arguments as JSON, and may throw to keep it from being sent. `zod.ts` has one. */
  check?: ((endpoint: string, args: string) => void) | undefined;
}

/** What carries a client's calls. */
export interface Link {
  readonly call: Carry;
  readonly stream: (options: HttpOptions, request: StreamRequest) => Carried;
  /** Makes later calls use a new connection, which has the cookies as they are now. */
  readonly renew?: () => void;
  /** Whether it sends queries again by itself, so that the client does not. */
  readonly retriesQueries?: boolean | undefined;
}

/** Sends one call, and gives its value. */
export type Carry = (options: HttpOptions, request: Request) => Promise<unknown>;

/** What calling a method does. `values` are its positional arguments, and then its options. */
export type Start = (binding: Binding, values: unknown[]) => unknown;

/** One method of one client. */
export interface Binding {
  client: ClientOptions;
  endpoint: string;
  /** The names of the positional arguments. The options come after them. */
  args: string[];
  unmounted: Signal;
}

interface MethodEntry {
  /** The names of the positional arguments. */
  args: string[];
  /** The key of the lookup that `$scope` may supply, and the argument that holds its id. */
  scope?: [key: string, argument: string];
  /** Set if it is more than a plain call, such as a stream or a query. */
  start?: Start;
}

declare const types: unique symbol;

/** One service, as the generator writes it in `services/`. */
export interface ServiceModule<Methods, Scopes> {
  readonly namespace: string;
  readonly methods: Readonly<Record<string, MethodEntry>>;
  /** Set if one of the methods has a `scope`. */
  readonly addScoped?: typeof addScoped;
  readonly [types]?: [Methods, Scopes];
}

type Part<Scope, Key> = Key extends keyof Scope ? Scope[Key] : never;

interface Scoping<Scopes> {
  /** The methods that belong to one host object, without the argument for its id. */
  $scope<Key extends keyof Scopes>(key: Key, id: Part<Scopes[Key], "id">): Part<Scopes[Key], "remote">;
}

export interface Mounted<Methods, Scopes> extends Scoping<Scopes> {
  readonly methods: Methods;
  /** Withdraws the methods. Calls in flight reject with `cancelled`, later ones with `method-unavailable`. */
  readonly unmount: () => void;
}

export interface Client<Scopes = object> extends Scoping<Scopes> {
  /** Puts a service's methods on `client[namespace]`. If one of them is there already, none is. */
  $mount<Methods, Own>(service: ServiceModule<Methods, Own>): Mounted<Methods, Own>;
}

export type Method = (...values: unknown[]) => unknown;
export type Table<Value> = Record<string, Value | undefined>;

/** An ordinary object, as loggers expect. Turning it into text calls no remote `toString` or `valueOf`. */
function table<Value>(): Table<Value> {
  return Object.create({ [Symbol.toPrimitive]: () => "[object Remote]" }) as Table<Value>;
}

/** Looks past what objects inherit, so that a namespace or a method may be called `constructor`. */
function has(object: object, key: string): boolean {
  return Object.prototype.hasOwnProperty.call(object, key);
}

/** The methods that `client` has in a namespace, or a new table for them. */
export function namespaceOf(client: Table<Table<Method>>, namespace: string): Table<Method> {
  return (has(client, namespace) && client[namespace]) || table();
}

/** Makes a client with no service mounted. */
export function createClient(options: ClientOptions): Client {
  const client = table<Table<Method>>();
  const mounts = new Map<Table<Method>, ServiceModule<unknown, unknown>>();

  function $scope(key: unknown, id: unknown): Table<Table<Method>> {
    const scoped = table<Table<Method>>();
    for (const [methods, service] of mounts) service.addScoped?.(scoped, service, methods, key, id);
    return scoped;
  }

  function $mount(service: ServiceModule<unknown, unknown>): object {
    const { namespace } = service;
    const shared = namespaceOf(client, namespace);
    const life = new host.AbortController();
    const methods = table<Method>();
    for (const [name, entry] of Object.entries(service.methods)) {
      const endpoint = `${namespace}/${name}`;
      if (has(shared, name)) throw new Error(`${endpoint} is already mounted`);
      const binding = { client: options, endpoint, args: entry.args, unmounted: life.signal };
      methods[name] = (...values) => (entry.start ?? call)(binding, values);
    }
    client[namespace] = Object.assign(shared, methods);
    mounts.set(methods, service);

    function unmount(): void {
      if (!mounts.delete(methods)) return;
      for (const name of Object.keys(methods)) delete shared[name];
      if (!Object.keys(shared).length) delete client[namespace];
      life.abort();
    }
    return { methods, unmount, $scope };
  }

  return Object.assign(client, { $mount, $scope }) as unknown as Client;
}

/** The named arguments as JSON. It throws if they cannot be sent. */
export function prepare({ client, endpoint, args, unmounted }: Binding, values: unknown[]): string {
  if (unmounted.aborted) throw new RemoteError("method-unavailable", `${endpoint} was unmounted`, {});
  const json = encode(Object.fromEntries(args.map((name, at) => [name, values[at]])));
  client.check?.(endpoint, json);
  return json;
}

export async function call(binding: Binding, values: unknown[], carry?: Carry): Promise<unknown> {
  const { client, endpoint } = binding;
  const args = prepare(binding, values);
  const { signal: own, headers } = (values[binding.args.length] ?? {}) as CallOptions;
  const [signal, release] = follow(binding.unmounted, own);
  try {
    throwIfAborted(signal);
    return await (carry ?? client.link?.call ?? post)(client, { endpoint, args, headers, signal });
  } catch (cause) {
    throw asRemoteError(cause, endpoint, signal);
  } finally {
    release();
  }
}
