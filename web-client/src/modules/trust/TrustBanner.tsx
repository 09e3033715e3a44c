import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import type { Methods } from "../../generated/services/trust/TrustService.api.js";
import type { TrustReview, TrustStanding } from "../../generated/types.js";
import { useAction } from "../../ui/calls.js";
import { Button, Fold } from "../../ui/controls.js";
import { focusMessageBox } from "../../ui/focus.js";
import { revealed } from "../../ui/format.js";
import { Icon } from "../../ui/Icon.js";
import { Notice } from "../../ui/layout.js";

const TYPING_PAUSE_MS = 150;
const HEADINGS: Partial<Record<TrustStanding, string>> = {
  untrusted: "This project is not trusted yet.",
  changed: "This project has changed since you trusted it.",
};

interface TrustBannerProps {
  trust: Methods;
  sessionId?: string;
  /** The folder of a session that is about to be created. */
  cwd?: string | undefined;
  /** A change has the files read again. */
  refresh?: unknown;
  isOpen?: boolean;
}

/** Its button is inside the fold, below all that would run. */
export function TrustBanner({ trust, sessionId, cwd, refresh, isOpen = false }: TrustBannerProps) {
  const review = useSignal<TrustReview>();
  const attempts = useSignal(0);
  const problem = useSignal("");
  const granting = useAction((text) => (problem.value = text));
  useEffect(() => {
    const life = new AbortController();
    // A folder that does not exist, or a lost connection, is reported elsewhere.
    const load = () => trust.review(sessionId, cwd, life).then((found) => (review.value = found), console.debug);
    const timer = setTimeout(load, TYPING_PAUSE_MS);
    addEventListener("focus", load, { signal: life.signal });
    return () => {
      clearTimeout(timer);
      life.abort();
    };
  }, [refresh, attempts.value]);

  const shown = review.value;
  const heading = shown && HEADINGS[shown.standing];
  if (!heading) return null;
  const grant = async (click: MouseEvent) => {
    // The second half of a double click could land on a newer review.
    if (click.detail > 1) return;
    problem.value = "";
    if (await granting.run(() => trust.grant(shown.digest, sessionId, cwd))) focusMessageBox();
    attempts.value++;
  };
  const summary = (
    <>
      <Icon name="shield" />
      <span role="status">
        <strong>{heading}</strong> What it would run is skipped.
      </span>
    </>
  );
  return (
    <section class="trust" aria-label="Trust">
      <Fold class="review" summary={summary} open={isOpen}>
        <pre role="group" aria-label="What would run" tabIndex={0}>
          {revealed(shown.text.trimEnd())}
        </pre>
        <footer>
          {problem.value && <Notice tone="bad">{problem.value}</Notice>}
          <Button look="primary" onClick={grant}>
            Trust this project
          </Button>
        </footer>
      </Fold>
    </section>
  );
}
