import { follow, throwIfAborted } from "./abort.js";
import { type CallOptions, type Carried, type Request, asRemoteError, encode } from "./call.js";
import { RemoteError } from "./errors.js";
import { type Signal, host } from "./host.js";
import { type HttpOptions, post } from "./http.js";

export interface ClientOptions extends HttpOptions {
  /** Carries every call and stream in place of HTTP, as `webSocket()` does. */
  link?: Link | undefined;
  /** Sees each call's named arguments as JSON, and may throw to keep it from being sent. `zod.ts` has one. */
  check?: ((endpoint: string, args: string) => void) | undefined;
}

/** A carrier other than HTTP. */
export interface Link {
  readonly call: (options: HttpOptions, request: Request) => Promise<unknown>;
  readonly stream: (options: HttpOptions, request: Request) => Carried;
}

/** One method of one client. */
export interface Binding {
  client: ClientOptions;
  endpoint: string;
  /** The names of the positional arguments. The options come after them. */
  names: string[];
  unmounted: Signal;
  /** The named arguments as JSON. It throws if they cannot be sent. */
  encode(values: unknown[]): string;
}

interface MethodEntry {
  /** The names of the positional arguments. */
  args: string[];
  /** The key of the lookup that `$scope` may supply, and the argument that holds its id. */
  scope?: [key: string, argument: string];
  /** Starts the call, if the method streams. */
  stream?: (binding: Binding, values: unknown[]) => unknown;
}

declare const types: unique symbol;

/** One service, as the generator writes it in `services/`. */
export interface ServiceModule<Methods, Scopes> {
  readonly namespace: string;
  readonly methods: Readonly<Record<string, MethodEntry>>;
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

type Method = (...values: unknown[]) => unknown;
type Table<Value> = Record<string, Value | undefined>;

/** Turning a table into text must not call a remote method that is named `toString` or `valueOf`. */
const TABLE = { [Symbol.toPrimitive]: (): string => "[object Remote]" };

/** An ordinary object, as loggers expect. */
function table<Value>(): Table<Value> {
  return Object.create(TABLE) as Table<Value>;
}

/** Looks past what objects inherit, so that a namespace or a method may be called `constructor`. */
function has(object: unknown, key: string): boolean {
  return Object.prototype.hasOwnProperty.call(object, key);
}

function namespaceOf(client: Table<Table<Method>>, namespace: string): Table<Method> {
  return (has(client, namespace) && client[namespace]) || (client[namespace] = table());
}

/** Makes a client with no service mounted. */
export function createClient(options: ClientOptions): Client {
  const client = table<Table<Method>>();
  const mounts = new Map<ServiceModule<unknown, unknown>, Signal>();

  function $scope(key: unknown, id: unknown): Table<Table<Method>> {
    const scoped = table<Table<Method>>();
    for (const [{ namespace, methods }, unmounted] of mounts) {
      for (const [name, entry] of Object.entries(methods)) {
        const { scope } = entry;
        if (!scope || scope[0] !== key) continue;
        const method = bind(options, `${namespace}/${name}`, entry, unmounted, { [scope[1]]: id });
        namespaceOf(scoped, namespace)[name] = method;
      }
    }
    return scoped;
  }

  function $mount(service: ServiceModule<unknown, unknown>): object {
    const { namespace } = service;
    const names = Object.keys(service.methods);
    const taken = has(client, namespace) && names.find((name) => has(client[namespace], name));
    if (taken) throw new Error(`${namespace}/${taken} is already mounted`);

    const life = new host.AbortController();
    const methods = table<Method>();
    for (const [name, entry] of Object.entries(service.methods)) {
      methods[name] = bind(options, `${namespace}/${name}`, entry, life.signal, {});
    }
    const shared = Object.assign(namespaceOf(client, namespace), methods);
    mounts.set(service, life.signal);

    const unmount = (): void => {
      if (life.signal.aborted) return;
      mounts.delete(service);
      for (const name of names) delete shared[name];
      if (Object.keys(shared).length === 0) delete client[namespace];
      life.abort();
    };
    return { methods, unmount, $scope };
  }

  return Object.assign(client, { $mount, $scope }) as unknown as Client;
}

function bind(
  client: ClientOptions,
  endpoint: string,
  entry: MethodEntry,
  unmounted: Signal,
  supplied: object,
): Method {
  const names = entry.args.filter((name) => !has(supplied, name));
  const encodeValues = (values: unknown[]): string => {
    if (unmounted.aborted) throw new RemoteError("method-unavailable", `${endpoint} was unmounted`, {});
    const args = encode({ ...supplied, ...Object.fromEntries(names.map((name, at) => [name, values[at]])) });
    client.check?.(endpoint, args);
    return args;
  };
  const binding = { client, endpoint, names, unmounted, encode: encodeValues };
  return (...values) => (entry.stream ?? call)(binding, values);
}

async function call(binding: Binding, values: unknown[]): Promise<unknown> {
  const { client, endpoint } = binding;
  const args = binding.encode(values);
  const { signal: own, headers } = (values[binding.names.length] ?? {}) as CallOptions;
  const [signal, release] = follow(binding.unmounted, own);
  try {
    throwIfAborted(signal);
    return await (client.link?.call ?? post)(client, { endpoint, args, headers, signal });
  } catch (cause) {
    throw asRemoteError(cause, endpoint, signal);
  } finally {
    release();
  }
}
