// Shows why a call failed, beside the input that is to blame.

import { find } from "./dom.js";
import { type Call, type ErrorOf, type Issue, type Remote, type SafeResult, safe } from "./generated/index.js";

/** This method declares every error that the others do. */
type Declared = ErrorOf<Remote["cards"]["add"]>;
type Result<T> = SafeResult<T, Declared>;

/** Handles a form, one submission at a time. */
export function onSubmit(form: HTMLFormElement, handle: (event: SubmitEvent) => Promise<void>): void {
  let isBusy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    await handle(event).finally(() => (isBusy = false));
  });
}

/** Waits for a call. Each issue goes to the input with its `data-path`, and the rest to `.form-error`. */
export async function attempt<T>(form: HTMLElement, call: Call<T, Declared>): Promise<Result<T>> {
  clearErrors(form);
  const result = await safe(call);
  if (result.ok || result.error.code === "cancelled") return result;

  const issues = result.error.code === "input-invalid" ? result.error.details.issues : [];
  const blamed = inputsOf(form).filter((input) => {
    const issue = issues.find((it) => it.path === input.dataset.path);
    if (issue) mark(form, input, describeIssue(issue, input));
    return issue;
  });
  if (blamed.length) blamed[0].focus();
  else find(".form-error", form).textContent = describeError(result.error);
  return result;
}

export function clearErrors(form: HTMLElement): void {
  for (const input of inputsOf(form)) mark(form, input, "");
  find(".form-error", form).textContent = "";
}

function inputsOf(form: HTMLElement): HTMLInputElement[] {
  return [...form.querySelectorAll<HTMLInputElement>("[data-path]")];
}

function mark(form: HTMLElement, input: HTMLInputElement, problem: string): void {
  input.ariaInvalid = String(problem !== "");
  find(`#${input.getAttribute("aria-describedby")}`, form).textContent = problem;
}

/** The message of a limit is for developers, so the page words those itself. */
function describeIssue({ kind, limit, message }: Issue, input: HTMLInputElement): string {
  if (kind === "min-length") return limit === 1 ? "Fill this in." : `Use at least ${limit} characters.`;
  if (kind !== "max-length") return message;
  return input.type === "file" ? `Choose a file of at most ${Number(limit) / 1e6} MB.` : `Use at most ${limit} characters.`;
}

function describeError(error: Extract<Result<unknown>, { ok: false }>["error"]): string {
  switch (error.code) {
    case "column-full":
      return `Finish one of the ${error.details.limit} cards in progress first.`;
    case "transport-failed":
      return "The server did not answer. Try again.";
    default:
      return error.message;
  }
}
