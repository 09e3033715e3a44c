import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";

import type { SessionItem, SessionList as Listed } from "../../../generated/types.js";
import type { Slots } from "../../../shell/context.js";
import { type Watched, explain, useWatch } from "../../../ui/calls.js";
import { Spinner } from "../../../ui/controls.js";
import { baseName } from "../../../ui/format.js";
import { Icon } from "../../../ui/Icon.js";
import { drawerOpen } from "../../../ui/layout.js";
import { Link, navigate, path } from "../../../ui/router.js";
import { SESSION_PATH, sessionPath } from "../paths.js";
import type { Store } from "../store.js";

const PAGE = 50;
const TYPING_PAUSE_MS = 150;
const DAY_MS = 86_400_000;

export function SessionList({ store, slots }: { store: Store; slots: Slots }) {
  const query = useSignal("");
  const limit = useSignal(PAGE);
  const search = useRef<HTMLInputElement>(null);
  const words = query.value.trim();
  const listed = useWatch((options) => store.watch(limit.value, options), [limit.value]).value;
  const found = useSearch(store, words, limit.value);
  const { item, problem } = words ? found : listed;

  useEffect(() => {
    const shortcut = (event: KeyboardEvent) => {
      if (!event.metaKey && !event.ctrlKey) return;
      const key = (event.shiftKey ? "shift+" : "") + event.key.toLowerCase();
      if (key === "shift+o") navigate("/");
      else if (key === "k") focusSearch(search.current!);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", shortcut);
    return () => removeEventListener("keydown", shortcut);
  }, []);

  return (
    <div class="sessions" onKeyDown={moveFocus}>
      <Link to="/" class="side-link" title="New session (Ctrl+Shift+O)">
        <Icon name="plus" />
        New session
      </Link>
      <label class="search" title="Search sessions (Ctrl+K)">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          placeholder="Search"
          aria-label="Search sessions"
          value={query.value}
          onInput={({ currentTarget }) => (query.value = currentTarget.value)}
        />
      </label>
      <nav aria-label="Sessions">
        {item && <Items items={item.items} grouped={!words} slots={slots} />}
        <p class="hint" role="status">
          {problem ??
            (!item ? "Loading…" : item.items.length > 0 ? "" : words ? "No session matches." : "No sessions yet.")}
        </p>
        {item?.hasMore && (
          <button type="button" class="more" onClick={() => (limit.value += PAGE)}>
            Show more
          </button>
        )}
      </nav>
    </div>
  );
}

function useSearch({ sessions }: Store, query: string, limit: number): Watched<Listed> {
  const found = useSignal<Watched<Listed>>({});
  useEffect(() => {
    if (!query) return void (found.value = {});
    const life = new AbortController();
    const timer = setTimeout(async () => {
      try {
        found.value = { item: await sessions.search({ query, limit }, life) };
      } catch (error) {
        if (!life.signal.aborted) found.value = { problem: explain(error) };
      }
    }, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      life.abort();
    };
  }, [query, limit]);
  return found.value;
}

function Items({ items, grouped, slots: { Outlet } }: { items: SessionItem[]; grouped: boolean; slots: Slots }) {
  const open = SESSION_PATH.exec(path.value)?.[1];
  const groups = Map.groupBy(items, ({ updatedAt }) => (grouped ? period(updatedAt) : "Results"));
  return [...groups].map(([name, members]) => (
    <section key={name}>
      <h2>{name}</h2>
      <ul>
        {members.map((item) => (
          <li key={item.sessionId}>
            <Link
              to={sessionPath(item.sessionId)}
              class="session-link"
              current={open === encodeURIComponent(item.sessionId)}
            >
              <span class="title">{item.title ?? "Untitled"}</span>
              {item.running ? (
                <span class="badge">
                  <Outlet name="session.badge" props={{ item }} />
                  <Spinner label="Working" />
                </span>
              ) : (
                <time>{when(item.updatedAt)}</time>
              )}
              <span class="detail">
                {item.parentSessionId && <Icon name="fork" />}
                {item.snippet ?? baseName(item.cwd ?? "")}
              </span>
            </Link>
          </li>
        ))}
      </ul>
    </section>
  ));
}

function period(time: number): string {
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - time) / DAY_MS);
  return days <= 0 ? "Today" : days === 1 ? "Yesterday" : days <= 7 ? "Last 7 days" : "Older";
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

function when(time: number): string {
  return (period(time) === "Today" ? CLOCK : DATE).format(time);
}

function focusSearch(input: HTMLInputElement): void {
  drawerOpen.value = !input.checkVisibility({ visibilityProperty: true }) || drawerOpen.value;
  requestAnimationFrame(() => input.select());
}

function moveFocus(event: KeyboardEvent): void {
  const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
  if (!step) return;
  event.preventDefault();
  const stops = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("a, input, button")];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
}
