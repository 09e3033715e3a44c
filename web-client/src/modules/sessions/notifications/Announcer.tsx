// Tells of the open session while its tab is hidden: in the tab's title, and with a notification.

import { effect } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";

import { titlePrefix } from "../../../ui/layout.js";
import { navigate } from "../../../ui/router.js";
import { useOpenSession } from "../context.js";
import type { FollowedSession } from "../follow.js";
import { sessionPath } from "../paths.js";
import { type News, newsOf } from "./news.js";
import { notificationsAreOn } from "./NotificationSwitch.js";

export function Announcer() {
  const { followed } = useOpenSession();
  useLayoutEffect(() => announce(followed), [followed]);
  return null;
}

/** Returns what stops it. It follows the signals and not the drawing, which a hidden tab puts off. */
function announce(followed: FollowedSession): () => void {
  const life = new AbortController();
  const stopped = new Promise((resolve) => life.signal.addEventListener("abort", resolve));
  const shown = new Map<string, Notification>();
  // What was there when the page opened is no news.
  let since: number | undefined;
  let seen: Set<string> | undefined;

  const notify = ({ id, text }: News, title: string) => {
    const tag = `${followed.id} ${id}`;
    // Of the tabs that show this session, the one that gets the lock tells, and keeps the lock.
    void navigator.locks.request(tag, { ifAvailable: true }, async (lock) => {
      if (!lock || life.signal.aborted || !document.hidden) return;
      const notification = show(title, { body: text, tag, icon: "/icon.svg" }, followed.id);
      if (notification) shown.set(id, notification);
      await stopped;
    });
  };
  const withdraw = (keeps: (id: string) => boolean) => {
    for (const [id, notification] of shown) {
      if (keeps(id)) continue;
      notification.close();
      shown.delete(id);
    }
  };
  const clear = () => {
    titlePrefix.value = "";
    withdraw(() => false);
  };

  const stopFollowing = effect(() => {
    const session = followed.state.value;
    if (!session) return;
    const events = followed.events.value;
    since ??= events.at(-1)?.seq ?? -1;
    const current = newsOf(session, events, since);
    withdraw((id) => current.some((news) => news.id === id));
    seen ??= new Set(current.map(({ id }) => id));
    for (const news of current) {
      if (seen.has(news.id)) continue;
      seen.add(news.id);
      if (!document.hidden) continue;
      if (news.label) titlePrefix.value = `${news.label}: `;
      if (notificationsAreOn()) notify(news, session.title ?? "Untitled");
    }
    if (session.status === "running") titlePrefix.value = "";
  });
  document.addEventListener("visibilitychange", () => document.hidden || clear(), { signal: life.signal });
  addEventListener("pagehide", clear, { signal: life.signal });
  return () => {
    stopFollowing();
    life.abort();
    clear();
  };
}

function show(title: string, options: NotificationOptions, sessionId: string): Notification | undefined {
  try {
    const notification = new Notification(title, options);
    notification.addEventListener("click", () => {
      window.focus();
      navigate(sessionPath(sessionId));
      notification.close();
    });
    return notification;
  } catch {
    // Chrome on Android lets only a service worker notify.
    return undefined;
  }
}
