import { useSignal } from "@preact/signals";
import { useCallback, useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";

import type { ImageInfo, SessionState } from "../../generated/types.js";
import type { Slots } from "../../shell/context.js";
import { codeOf, explain, useAction } from "../../ui/calls.js";
import { Button } from "../../ui/controls.js";
import { Empty, Loading, Notice, PageHeader } from "../../ui/layout.js";
import { Link, navigate } from "../../ui/router.js";
import { Chat, isWaiting } from "./Chat.js";
import { FollowedSession } from "./follow.js";
import { ImageSource } from "./Images.js";
import { sessionPath } from "./paths.js";
import { SessionPrompt } from "./SessionPrompt.js";
import type { Store } from "./store.js";
import { Timeline } from "./Timeline.js";

interface SessionPageProps {
  store: Store;
  slots: Slots;
  encodedId: string;
  view: string;
}

export function SessionPage({ store, slots: { Outlet }, encodedId, view }: SessionPageProps) {
  const followed = useMemo(() => new FollowedSession(store.sessions, decoded(encodedId)), []);
  useLayoutEffect(() => followed.follow(), []);
  const download = useCallback((image: ImageInfo) => store.download(decoded(encodedId), image), []);
  const session = followed.state.value;
  const error = followed.error.value;
  if (!session) return <Unopened error={error} id={decoded(encodedId)} />;

  const base = sessionPath(session.sessionId);
  const isInCommand = store.commandsOf(session.sessionId).running.value.length > 0;
  const mark = isWaiting(session) ? "(!) " : session.status === "running" ? "● " : "";
  return (
    <>
      <PageHeader title={mark + (session.title ?? "Untitled")} heading={<Title store={store} session={session} />}>
        <div class="session-status">
          <Outlet name="session.status" props={{ session }} />
        </div>
        <nav class="tabs session-tabs" aria-label="Views of the session">
          <Link to={base}>Chat</Link>
          <Link to={`${base}/timeline`}>Timeline</Link>
          <Link to={`${base}/details`} class="details-tab">
            Details
          </Link>
        </nav>
        <Fork store={store} session={session} />
      </PageHeader>
      <div class="session" data-view={view}>
        <div class="conversation">
          <ImageSource.Provider value={download}>
            {view === "timeline" ? <Timeline followed={followed} /> : <Chat followed={followed} session={session} />}
          </ImageSource.Provider>
          <div class="dock">
            <div class="column">
              {error !== undefined && (
                <Notice tone="bad">This page no longer follows the session. {explain(error)}</Notice>
              )}
              <Outlet name="session.prompt" props={{ session, isInCommand }} />
              <SessionPrompt store={store} session={session} transcript={followed.transcript.value} />
            </div>
          </div>
        </div>
        <aside class="rail" aria-label="Details of the session">
          <Outlet name="session.panel" props={{ session }} />
        </aside>
      </div>
    </>
  );
}

function Unopened({ error, id }: { error: unknown; id: string }) {
  const unknown = codeOf(error) === "session-not-found";
  return (
    <>
      <PageHeader title="Session" />
      {error === undefined ? (
        <Loading />
      ) : (
        <Empty
          icon={unknown ? "search" : "alert"}
          title={unknown ? "There is no such session" : "This session cannot be opened"}
        >
          <p>
            {unknown ? (
              <>
                This harness has no session <code>{id}</code>.
              </>
            ) : (
              explain(error)
            )}
          </p>
          <Link class="button" to="/">
            Start a new session
          </Link>
        </Empty>
      )}
    </>
  );
}

function Title({ store, session }: { store: Store; session: SessionState }) {
  const editing = useSignal(false);
  const holder = useRef<HTMLDivElement>(null);
  const renaming = useAction();
  useEffect(() => holder.current!.querySelector("input")?.select(), [editing.value]);

  const finish = () => {
    editing.value = false;
    requestAnimationFrame(
      () => document.activeElement === document.body && holder.current?.querySelector("button")?.focus(),
    );
  };
  const save = async ({ value }: HTMLInputElement) => {
    const title = value.trim();
    const unchanged = !editing.value || !title || title === session.title;
    if (unchanged || (await renaming.run(() => store.sessions.rename(session.sessionId, { title })))) finish();
  };
  return (
    <div class="session-title" ref={holder}>
      {editing.value ? (
        <input
          class="boxed"
          aria-label="Title"
          defaultValue={session.title ?? ""}
          maxLength={200}
          onBlur={({ currentTarget }) => save(currentTarget)}
          onKeyDown={({ key, isComposing, currentTarget }) =>
            key === "Escape" ? finish() : key === "Enter" && !isComposing && save(currentTarget)
          }
        />
      ) : (
        <>
          <h1>{session.title ?? "Untitled"}</h1>
          <Button look="quiet" icon="edit" label="Rename" onClick={() => (editing.value = true)} />
        </>
      )}
    </div>
  );
}

function Fork({ store, session }: { store: Store; session: SessionState }) {
  const forking = useAction();
  const fork = async () => navigate(sessionPath((await store.sessions.fork(session.sessionId)).sessionId));
  return (
    <Button
      look="quiet"
      icon="fork"
      label="Fork"
      title="Copy the finished turns into a new session"
      onClick={() => forking.run(fork)}
    >
      <span class="fork-label">Fork</span>
    </Button>
  );
}

function decoded(id: string): string {
  try {
    return decodeURIComponent(id);
  } catch {
    return id;
  }
}
